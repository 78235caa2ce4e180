"""Tells whether the lanes may have lost data in a power cut.

Agents do not sync what they write. So each activity worker has a marker on disk, which its reaper removes once the
worker has ended and the lanes are synced. A marker that outlives both means that the machine itself stopped.
"""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

from doggedly.host import durability
from doggedly.host.lanes import lanes_folders
from doggedly.host.process_ids import living_pid

_REAPER_SECONDS = 60


def mark_worker(home: Path, worker: str) -> int:
    """Makes the marker, and returns the handle of a lock on it, for the reaper to hold."""
    folder = _markers(home)
    folder.mkdir(exist_ok=True)
    handle = os.open(folder / worker, os.O_RDONLY | os.O_CREAT, 0o600)
    fcntl.flock(handle, fcntl.LOCK_EX)
    durability.sync(folder)
    return handle


def unmark_worker(home: Path, worker: str) -> None:
    with suppress(OSError):  # The home may have been deleted.
        for folder in {folder.stat().st_dev: folder for folder in lanes_folders(home)}.values():
            durability.sync_file_system(folder)
        (_markers(home) / worker).unlink()


def flag_lanes_after_power_cut(home: Path) -> None:
    """Called as a worker starts. If a marker was left, every lane gets a flag."""
    left = [marker for marker in _markers(home).glob("*") if not living_pid(marker.name) and _outlives_reaper(marker)]
    if left:
        for folder in lanes_folders(home):
            for lock in folder.glob("*.lock"):
                flag_of(folder / lock.stem).touch()
            durability.sync(folder)
    for marker in left:
        marker.unlink(missing_ok=True)


def flag_of(lane: Path) -> Path:
    """Exists while the lane's files are not to be trusted."""
    return lane.with_name(f"{lane.name}.unclean")


def _outlives_reaper(marker: Path) -> bool:
    deadline = time.monotonic() + _REAPER_SECONDS
    with suppress(FileNotFoundError), marker.open("rb") as file:
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
    return marker.exists()


def _markers(home: Path) -> Path:
    return home / "workers"
