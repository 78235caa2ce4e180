"""The program that an agent starts as our MCP server. It joins its standard streams to the driver's socket."""

import os
import socket
import sys
import threading

CHUNK_BYTES = 65536


def _send(driver: socket.socket) -> None:
    while chunk := os.read(0, CHUNK_BYTES):
        driver.sendall(chunk)
    driver.shutdown(socket.SHUT_WR)


def main(path: str) -> None:
    with socket.socket(socket.AF_UNIX) as driver:
        driver.connect(path)
        threading.Thread(target=_send, args=[driver], daemon=True).start()
        while chunk := driver.recv(CHUNK_BYTES):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
