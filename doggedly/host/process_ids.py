"""Names for processes that, unlike a pid, are never given to another process."""

import sys
from functools import cache
from pathlib import Path

import psutil


def identify(pid: int) -> str | None:
    """The pid with its start time, or None if the process has ended. A zombie has ended."""
    try:
        if sys.platform == "linux":
            # psutil's start time follows the wall clock, so setting the clock would make the living look dead.
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            state = fields[0]
            threads = int(fields[17])
            started = int(fields[19])
            # The main thread turns zombie before the others have let go of the process's files and ports.
            return None if state in b"ZX" and threads <= 1 else f"{pid}-{started}-{_boot()}"
        process = psutil.Process(pid)
        # The public `create_time` shifts with the clock, and by another amount in each process that asks.
        created = process._proc.create_time(monotonic=True)
        return None if process.status() == psutil.STATUS_ZOMBIE else f"{pid}-{created:.3f}"
    except (OSError, psutil.Error):
        return None


def living_pid(identity: str | None) -> int | None:
    """The pid of the process that `identify` named so, if it still runs."""
    pid = (identity or "").partition("-")[0]
    return int(pid) if pid.isdecimal() and identify(int(pid)) == identity else None


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
