"""File operations that never follow a link which an agent may have left."""

import filecmp
import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from doggedly.host import durability


def key(text: str | Path) -> str:
    """A short, stable file name for a path."""
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def is_file(path: Path) -> bool:
    return not path.is_symlink() and path.is_file()


def is_within(root: Path, path: Path) -> bool:
    """Whether the path is in `root` once all links are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))


def read(path: Path) -> str:
    """The text of a file, or nothing if there is no such file."""
    return os.fsdecode(path.read_bytes()) if path.is_file() else ""


def scratch(folder: Path) -> Path:
    """A name in `folder` that nobody else uses."""
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"tmp-{uuid.uuid4().hex}"


def write(path: Path, text: str, *, durable: bool = True) -> None:
    """Writes all of the text or none. Without `durable`, as suits a cache, a power cut may leave the file empty."""
    draft = scratch(path.parent)
    try:
        draft.write_bytes(os.fsencode(text))
        (durability.replace if durable else os.replace)(draft, path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def create(path: Path) -> BinaryIO:
    """Opens a new file, in place of whatever has its name."""
    remove(path)
    return path.open("xb")


def open_unfollowed(path: str, flags: int) -> int:
    """An `opener` for `open`. A link does not lead the worker elsewhere, and a pipe does not hold it up."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)


def append(path: Path, content: bytes) -> None:
    if not is_file(path):
        remove(path)
    with open(path, "ab", opener=open_unfollowed) as file:
        file.write(content)


def tail(path: Path, size: int) -> bytes:
    """The last bytes of a regular file, or nothing if there is no such file."""
    with suppress(OSError), open(path, "rb", opener=open_unfollowed) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        return file.read(size)
    return b""


def remove(path: Path) -> None:
    """Removes a file, a link or a folder, read-only ones too."""
    if not is_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def make_folder(root: Path, relative: Path) -> None:
    """Makes real folders down to `root/relative`, in place of anything else that is in the way."""
    for part in relative.parts:
        root /= part
        if not is_folder(root):
            with suppress(IsADirectoryError):  # Another session may be making the same folders.
                root.unlink(missing_ok=True)
            root.mkdir(exist_ok=True)


def mirror(source: Path, target: Path) -> None:
    """Makes `target` a copy of `source`. A file with the same size, mode and time is not copied again."""
    if is_folder(source):
        make_folder(target.parent, Path(target.name))
        names = {child.name for child in source.iterdir()}
        for child in target.iterdir():
            if child.name not in names:
                remove(child)
        for name in names:
            mirror(source / name, target / name)
    elif (source.is_symlink() or source.is_file()) and stamp(source) != stamp(target):
        remove(target)
        shutil.copy2(source, target, follow_symlinks=False)


def stamp(path: Path) -> tuple[int, int, int] | None:
    """A path's mode, size and modification time, or None if there is nothing."""
    try:
        found = path.lstat()
    except OSError:
        return None
    return found.st_mode, found.st_size, found.st_mtime_ns


def is_same(one: Path, other: Path) -> bool:
    """Whether both are regular files, and git would store the same bytes and mode for them."""
    ours, theirs = stamp(one), stamp(other)
    if not (ours and theirs and stat.S_ISREG(ours[0]) and stat.S_ISREG(theirs[0])):
        return False
    return ours[0] & stat.S_IXUSR == theirs[0] & stat.S_IXUSR and filecmp.cmp(one, other, shallow=False)


def walk(path: Path) -> Iterator[Path]:
    """Everything at or under `path` that is not a folder."""
    if is_folder(path):
        for child in path.iterdir():
            yield from walk(child)
    else:
        yield path


def is_storable(path: Path) -> bool:
    """Whether git can hold what is at `path` as a blob."""
    found = stamp(path)
    return found is not None and (stat.S_ISREG(found[0]) or stat.S_ISLNK(found[0]))
