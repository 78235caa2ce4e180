"""The cores and the memory that this process may use, also within a container's limits."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        return min(cores, max(1, quota // period))
    return cores


def free_memory() -> int:
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        return min(free, int((_CGROUP / "memory.max").read_text()))
    return free
