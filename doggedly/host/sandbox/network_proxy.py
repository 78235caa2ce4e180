"""Runs a sandbox that has no network, and carries its connections to the hosts on a list.

    network_proxy.py LOG PORT HOST... -- SANDBOX... {socket} ...

The sandbox sends back sockets that listen on its own loopback: an HTTP proxy's at PORT, and one for each listed port of
this machine. A proxy of the user's own is used in turn. Refused hosts are added to LOG.
"""

import base64
import os
import socket
import subprocess
import sys
import threading
import urllib.request
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

SOCKET = "{socket}"
_MAX_HEAD_BYTES = 65_536
_CONNECT_SECONDS = 30


def is_listed(host: str, port: int, patterns: list[str]) -> bool:
    host = host.rstrip(".")
    return any(fnmatchcase(f"{host}:{port}" if ":" in pattern else host, pattern) for pattern in patterns)


def _serve(listener: socket.socket, log: str, proxy_port: int, patterns: list[str]) -> None:
    port = listener.getsockname()[1]

    def answer(client: socket.socket) -> None:
        with client, suppress(OSError, ValueError):
            server = (
                _open(client, log, patterns) if port == proxy_port else socket.create_connection(("localhost", port))
            )
            if server:
                with server:
                    server.settimeout(None)
                    back = threading.Thread(target=_copy, args=(client, server), daemon=True)
                    back.start()
                    _copy(server, client)
                    back.join()

    while True:
        threading.Thread(target=answer, args=(listener.accept()[0],), daemon=True).start()


def _open(client: socket.socket, log: str, patterns: list[str]) -> socket.socket | None:
    """Reads a request, and returns the connection that the rest of its bytes go to."""
    data = b""
    while b"\r\n\r\n" not in data:
        if not (more := client.recv(_MAX_HEAD_BYTES)) or len(data) > _MAX_HEAD_BYTES:
            return None
        data += more
    head, _, body = data.partition(b"\r\n\r\n")
    first, *headers = head.decode("latin-1").split("\r\n")
    method, target, version = first.split(" ")
    tunnel = method == "CONNECT"
    url = urlsplit(f"//{target}" if tunnel else target)
    host, port = url.hostname or "", url.port or 80
    if not is_listed(host, port, patterns):
        with open(log, "a", opener=lambda path, flags: os.open(path, flags | os.O_NOFOLLOW, 0o600)) as file:
            file.write(f"{host}\n")
        client.sendall(b"HTTP/1.1 403 The sandbox's environment.network lacks this host\r\nContent-Length: 0\r\n\r\n")
        return None
    # One request for each connection, so that none reaches a host without being read.
    headers = [line for line in headers if not line.lower().startswith(("proxy-", "connection:"))]
    headers += [] if tunnel else ["Connection: close"]
    own = urllib.request.getproxies().get("https" if tunnel else "http")
    upstream = urlsplit(own if "//" in own else f"//{own}") if own and not urllib.request.proxy_bypass(host) else None
    if upstream and upstream.username:
        login = unquote(f"{upstream.username}:{upstream.password or ''}").encode()
        headers.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
    try:
        address = (upstream.hostname, upstream.port or 80) if upstream else (host, port)
        server = socket.create_connection(address, _CONNECT_SECONDS)
    except OSError:
        client.sendall(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
        return None
    if tunnel and not upstream:
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    else:
        target = target if upstream else url._replace(scheme="", netloc="", path=url.path or "/").geturl()
        server.sendall("\r\n".join([f"{method} {target} {version}", *headers, "", ""]).encode("latin-1"))
    server.sendall(body)
    return server


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def main(log: str, port: str, *words: str) -> int:
    patterns, command = list(words[: words.index("--")]), list(words[words.index("--") + 1 :])
    ours, theirs = socket.socketpair()
    command[command.index(SOCKET)] = str(theirs.fileno())
    child = subprocess.Popen(command, pass_fds=[theirs.fileno()])
    theirs.close()
    for handle in socket.recv_fds(ours, 1, 253)[1]:
        arguments = (socket.socket(fileno=handle), log, int(port), patterns)
        threading.Thread(target=_serve, args=arguments, daemon=True).start()
    code = child.wait()
    return 128 - code if code < 0 else code


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
