"""Gives each lane ten ports of its own."""

import hashlib
import os
import socket
from pathlib import Path

from filelock import FileLock

from doggedly.model.errors import SetupError
from doggedly.workspace import files

PORT_VARIABLE = "DOGGEDLY_PORT"
_COUNT = 10
_BLOCKS = range(20_000, 32_000, _COUNT)
"""Below the ports that the kernel hands out by itself."""


def claim_ports(home: Path, lane: Path, before: int | None) -> int:
    """The first port. A lane keeps those that it had `before`, which set-up may have written down, while they are free.

    A file in the home names the owner of each block. It counts for as long as that lane's state is on disk.
    """
    claims, owner = home / "ports", str(lane)
    if before and files.read(claims / str(before)) == owner and _is_free(before):
        return before
    # Homes know nothing of each other, so each lane starts its search somewhere else.
    start = int.from_bytes(hashlib.sha256(os.fsencode(lane)).digest()[:4]) % len(_BLOCKS)
    blocks: list[int] = [*_BLOCKS[start:], *_BLOCKS[:start]]
    claims.mkdir(exist_ok=True)
    with FileLock(claims / "lock"):
        # Failed runs keep their lanes, so in the end a lane that is not in use gives way.
        for suffixes in (("held", "json"), ("held",)):
            for port in blocks:
                other = files.read(claims / str(port))
                taken = other not in ("", owner) and any(Path(f"{other}.{suffix}").exists() for suffix in suffixes)
                if not taken and _is_free(port):
                    files.write(claims / str(port), owner, durable=False)
                    return port
    raise SetupError(f"No ten ports in a row are free from {_BLOCKS.start} to {_BLOCKS.stop}. End what uses them.")


def _is_free(first: int) -> bool:
    for port in range(first, first + _COUNT):
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("", port))
            except OSError:
                return False
    return True
