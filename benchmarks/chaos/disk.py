"""An ext4 image whose power can be cut. It needs Linux, root and a loop device."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_UNMOUNT_SECONDS = 30


class DiskError(Exception):
    pass


class Disk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._image = folder.with_name(f"{folder.name}.img")

    def sync(self) -> None:
        """Stands for the half minute after which the kernel has written everything out."""
        _run("sync", "--file-system", self.folder)

    def cut_power(self, users: Callable[[], Iterable[psutil.Process]]) -> None:
        """Kills these processes and their descendants, and leaves in the folder only what had reached the device.

        No other process may have a file open there.
        """
        stopped = stop_all(users)
        try:
            copy = self._copy_image()
        finally:
            for process in stopped:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._unmount()
        copy.replace(self._image)
        self._mount()

    def _copy_image(self) -> Path:
        """Copies again if the kernel wrote meanwhile, as no power cut leaves a mix of two moments."""
        copy = self._image.with_suffix(".copy")
        while True:
            before = self._writes()
            _run("cp", "--sparse=always", self._image, copy)
            if before == self._writes():
                return copy

    def _writes(self) -> int:
        """How many writes the device has completed, once none is in flight."""
        device = self.folder.stat().st_dev
        counters = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat")
        while int((fields := counters.read_text().split())[8]):
            time.sleep(0.01)
        return int(fields[4])

    def _format(self, megabytes: int) -> None:
        with self._image.open("xb") as image:
            image.truncate(megabytes * 2**20)
        # The usual block size and number of inodes of a large disk, and no blocks that only root may use.
        _run("mkfs.ext4", "-q", "-b", "4096", "-i", "4096", "-m", "0", self._image)

    def _mount(self) -> None:
        _run("mount", "-o", "loop,noinit_itable", self._image, self.folder)

    def _unmount(self) -> None:
        """Waits for killed processes to let go of their files."""
        deadline = time.monotonic() + _UNMOUNT_SECONDS
        while self.folder.is_mount():
            try:
                _run("umount", self.folder)
            except DiskError:
                if time.monotonic() > deadline:
                    _run("umount", "--lazy", self.folder)
                    raise
                time.sleep(0.1)


@contextmanager
def mounted_disk(folder: Path, megabytes: int = 512) -> Iterator[Disk]:
    """Mounts a new image, which lies beside the folder. Raises `DiskError` where that is not possible."""
    disk = Disk(folder)
    folder.mkdir(exist_ok=True)
    try:
        disk._format(megabytes)
        disk._mount()
        yield disk
    finally:
        try:
            disk._unmount()
        finally:
            disk._image.unlink(missing_ok=True)


def stop_all(find: Callable[[], Iterable[psutil.Process]]) -> set[psutil.Process]:
    """Sends SIGSTOP to these processes and their descendants, and to any that they start meanwhile."""
    stopped: set[psutil.Process] = set()
    while new := (set(find()) | _children(stopped)) - stopped:
        for process in new:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        stopped |= new
    return stopped


def _children(parents: set[psutil.Process]) -> set[psutil.Process]:
    pids = {parent.pid for parent in parents if parent.is_running()}
    return {process for process in psutil.process_iter(["ppid"]) if process.info["ppid"] in pids} if pids else set()


def _run(*command: str | Path) -> None:
    try:
        done = subprocess.run(command, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}, capture_output=True, text=True)
    except FileNotFoundError:
        raise DiskError(f"{command[0]} is not installed") from None
    if done.returncode:
        raise DiskError(" ".join(done.stderr.split()))
