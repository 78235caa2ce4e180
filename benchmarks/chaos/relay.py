"""A worker's network: relays on loopback to the servers, which can all be cut at once."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

Address = tuple[str, int] | str
"""A host and port, or the path of a Unix socket."""


class Network:
    def __init__(self) -> None:
        self._flowing = threading.Event()
        self._flowing.set()
        self._refusing = False
        self._listeners: list[socket.socket] = []
        self._connections: set[socket.socket] = set()

    def relay(self, target: Address) -> int:
        """The port on 127.0.0.1 that leads to the target."""
        self._listeners.append(listener := socket.create_server(("127.0.0.1", 0)))
        _in_background(self._accept, listener, target)
        return listener.getsockname()[1]

    def stall(self) -> None:
        """Holds all bytes back and tells neither side, as when packets are dropped and later sent again."""
        self._flowing.clear()

    def refuse(self) -> None:
        """Ends every connection, and each new one."""
        self._refusing = True
        _shut(*self._connections)

    def restore(self) -> None:
        self._refusing = False
        self._flowing.set()

    def close(self) -> None:
        _shut(*self._listeners)
        self.refuse()
        self._flowing.set()

    def _accept(self, listener: socket.socket, target: Address) -> None:
        with listener, suppress(OSError):
            while True:
                _in_background(self._serve, listener.accept()[0], target)

    def _serve(self, near: socket.socket, target: Address) -> None:
        with near, socket.socket(socket.AF_UNIX if isinstance(target, str) else socket.AF_INET) as far:
            self._connections.update((near, far))
            self._flowing.wait()
            with suppress(OSError):
                if not self._refusing:
                    far.connect(target)
                    back = _in_background(self._copy, far, near)
                    self._copy(near, far)
                    back.join()
            self._connections.difference_update((near, far))

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        try:
            if sink.family == socket.AF_INET:
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                self._flowing.wait()
                sink.sendall(data)
            self._flowing.wait()
            sink.shutdown(socket.SHUT_WR)
        except OSError:
            self._flowing.wait()
            _shut(source, sink)


def _in_background(function: Callable[..., None], *args: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread


def _shut(*sockets: socket.socket) -> None:
    """Unlike `close`, this wakes a thread that waits on the socket."""
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
