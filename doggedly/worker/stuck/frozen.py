"""Tells the supervisor of a worker that is alive and does nothing, as when it is stopped or waits for a lock."""

import asyncio
from contextlib import suppress
from pathlib import Path

import psutil

from doggedly.host.settings import Settings

LOOKS = 60
"""The supervisor looks once a second. Counting looks leaves out the time for which the whole machine slept."""
_CPU_SECONDS = 0.3
"""A worker that uses this much between its heartbeats is only slow."""


def heartbeat_file(settings: Settings, role: str) -> Path:
    return settings.stack_dir / f"{role}.heartbeat"


async def keep_heartbeating(file: Path) -> None:
    while True:
        with suppress(OSError):
            file.touch()
        await asyncio.sleep(1)


class FreezeWatch:
    def __init__(self, file: Path, looks: int = LOOKS) -> None:
        self._file, self._most = file, looks
        self._last: tuple[int, int] | None = None
        self._cpu, self._looks = 0.0, 0

    def is_frozen(self, pid: int) -> bool:
        try:
            seen, cpu = (pid, self._file.stat().st_mtime_ns), sum(psutil.Process(pid).cpu_times()[:2])
        except (OSError, psutil.Error):
            return False
        if seen != self._last or cpu - self._cpu >= _CPU_SECONDS:
            self._last, self._cpu, self._looks = seen, cpu, 0
        self._looks += 1
        return self._looks > self._most
