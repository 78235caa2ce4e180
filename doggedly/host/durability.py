"""Syncs files to disk, so that they outlast a power cut."""

import ctypes
import errno
import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path

_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP)


def sync(path: Path) -> None:
    """Syncs a file's content, or the names in a folder."""
    handle = os.open(path, os.O_RDONLY)
    try:
        if sys.platform == "darwin":  # Its fsync leaves the data in the drive's cache.
            with suppress(OSError):
                fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
                return
        os.fsync(handle)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:  # Some network file systems cannot sync a folder.
            raise
    finally:
        os.close(handle)


def sync_file_system(path: Path) -> None:
    """Syncs all of the file system that holds `path`, which for a large folder is far quicker than file by file."""
    if sys.platform != "linux":
        os.sync()
        return
    handle = os.open(path, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(handle):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(path))
    finally:
        os.close(handle)


def sync_tree(path: Path, *, one_by_one: int = 50) -> None:
    """Syncs a file, or a folder with all that it holds."""
    found = [path]
    for inner in path.rglob("*"):
        if len(found) > one_by_one:
            sync_file_system(path)
            return
        if not inner.is_symlink() and (inner.is_file() or inner.is_dir()):
            found.append(inner)
    for each in found:
        sync(each)


def replace(draft: Path, target: Path) -> None:
    """Renames a file or folder into place. After a power cut `target` is whole, and once this returns it is new."""
    sync_tree(draft)
    draft.replace(target)
    sync(target.parent)
