"""Carries an MCP server's streams through files, for an agent whose container has no Python and no route to us."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from doggedly.workspace.files import open_unfollowed

POLL_SECONDS = 0.05
MAX_LINE_BYTES = 64 * 2**20
_RELAY = """\
folder=${0%/*} n=0
set -C
until true 2>/dev/null >"$folder/$n.in"; do
    [ -e "$folder/$n.in" ] || exit 1
    n=$((n + 1))
done
: >>"$folder/$n.out"
tail -c +1 -f "$folder/$n.out" &
cat >>"$folder/$n.in"
kill $!
"""
"""An agent may start its server several times, so each start claims the next pair of files."""


class Lines:
    """One pair of files as the two text streams that `stdio_server` takes."""

    def __init__(self, requests: Path) -> None:
        self._requests = requests

    async def __aiter__(self) -> AsyncIterator[str]:
        with open(self._requests, "rb", opener=open_unfollowed) as file:
            line = b""
            while len(line) < MAX_LINE_BYTES:
                line += file.readline(MAX_LINE_BYTES - len(line))
                if line.endswith(b"\n"):
                    yield line.decode(errors="replace")
                    line = b""
                else:
                    await asyncio.sleep(POLL_SECONDS)

    async def write(self, text: str) -> None:
        with open(self._requests.with_suffix(".out"), "ab", opener=open_unfollowed) as file:
            file.write(text.encode())

    async def flush(self) -> None:
        """`write` holds nothing back."""


def relay(folder: Path) -> list[str]:
    """The command to start as the server. It is a file, because agents expand a `$` in an argument."""
    (script := folder / "relay.sh").write_text(_RELAY, encoding="utf-8")
    return ["/bin/sh", str(script)]


async def listen(folder: Path, connected: Callable[[Lines], object]) -> None:
    for number in itertools.count():
        while not (requests := folder / f"{number}.in").exists():
            await asyncio.sleep(POLL_SECONDS)
        connected(Lines(requests))
