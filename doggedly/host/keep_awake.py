"""Keeps the machine from falling asleep while there is work in a lane."""

import asyncio
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

LINGER_SECONDS = 30

INHIBITORS = {
    "darwin": ("caffeinate", "-i"),
    "linux": ("systemd-inhibit", "--what=idle:sleep", "--who=Doggedly", "--why=A run is at work"),
}


class Awake:
    """One inhibitor for all of a worker's work, kept over the short gaps between one activity and the next.

    It runs `cat` on a pipe that only the worker holds, and so ends however the worker dies.
    """

    def __init__(self, inhibitor: Sequence[str], linger: float = LINGER_SECONDS) -> None:
        self._command, self._linger = [*inhibitor, "cat"], linger
        self._holders = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._release: asyncio.TimerHandle | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        if self._release:
            self._release.cancel()
            self._release = None
        elif not self._holders:
            self._start()
        self._holders += 1
        try:
            yield
        finally:
            self._holders -= 1
            if not self._holders:
                self._release = loop.call_later(self._linger, self._stop)

    def _start(self) -> None:
        with suppress(OSError):  # A server or a container has no such program, and does not sleep.
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # With no terminal it cannot ask for a password.
            )

    def _stop(self) -> None:
        process = self._process
        self._process = None
        self._release = None
        if process:
            asyncio.get_running_loop().run_in_executor(None, process.communicate)


awake = Awake(INHIBITORS.get(sys.platform, ()))
