"""Chooses the server's ports, so that two homes never end up with the same one."""

import random
import socket

from doggedly.host.stack.state import HOST
from doggedly.model.errors import SetupError

# Below the ranges from which Linux and macOS give ports to outgoing connections.
_SPARE = range(20000, 32000)


def claim_port(*preferred: int | None) -> socket.socket:
    """Claims a free TCP port by binding the UDP port of the same number.

    The server binds its port a moment after we choose it, and lets go of it when it crashes. The claim covers those
    gaps against every other home of every user, and lasts while any process holds the socket.
    """
    for port in (*filter(None, preferred), *random.sample(_SPARE, 100)):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind((HOST, port))
            if is_free(port):
                return claim
        except OSError:
            pass
        claim.close()
    raise SetupError(f"No port on {HOST} can be opened. Allow that, or set TEMPORAL_ADDRESS to a running server.")


def port_of(claim: socket.socket) -> int:
    return int(claim.getsockname()[1])


def is_free(port: int) -> bool:
    try:
        for host in (HOST, ""):  # macOS lets a specific address be bound over a listener on all addresses.
            with socket.socket() as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((host, port))
    except OSError:
        return False
    return True
