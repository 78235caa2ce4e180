"""Moves Git LFS objects between repositories on this machine, with no server."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from doggedly.host import durability
from doggedly.model.errors import SetupError
from doggedly.workspace import files
from doggedly.workspace.commit_scan import CommitScan, blobs
from doggedly.workspace.git import Git, readable
from doggedly.workspace.hub import Hub

MAX_POINTER_BYTES = 1024

_POINTER = re.compile(r"^oid sha256:([0-9a-f]{64})$", re.MULTILINE)
_IN_USE = re.compile(r"^[^#\n]*\sfilter=lfs\b", re.MULTILINE)


def is_in_use(hub: Hub, found: CommitScan) -> bool:
    return any(_IN_USE.search(text) for text in blobs(hub.git, found.attributes).values())


def take(hub: Hub, user: Git, commit: str, found: CommitScan) -> None:
    """Brings in the objects that `commit` needs."""
    if not is_in_use(hub, found):
        return
    if not hub.git.has_lfs():
        raise SetupError(f"{user.cwd} uses Git LFS, and git-lfs is not on PATH. Install it, then run `git lfs pull`.")
    source = _storage(user)
    for line in hub.git.text("lfs", "ls-files", "--long", commit).splitlines():
        oid, _, path = line.split(" ", 2)
        if not _share(oid, source, hub.path / "lfs"):
            raise SetupError(
                f"The content of the Git LFS file {readable(path)} has not been downloaded. "
                f"Run `git lfs fetch --exclude= origin {commit[:12]}` in {user.cwd}."
            )


def give(hub: Hub, user: Git, commit: str, known: Iterable[str]) -> None:
    """Hands over the objects of the commits that lead to `commit` from those that are `known`."""
    if not any((hub.path / "lfs" / "objects").glob("??")):
        return
    small_blobs = (f"--filter=blob:limit={MAX_POINTER_BYTES}", "--filter=object:type=blob", "--filter-provided-objects")
    oids = hub.git.text("rev-list", "--objects", "--no-object-names", *small_blobs, commit, "--not", *known).split()
    target = _storage(user)
    for text in blobs(hub.git, oids).values():
        for oid in _POINTER.findall(text):
            _share(oid, hub.path / "lfs", target)


def gather(hub: Hub, git_folder: Path) -> None:
    """Brings in the objects that an agent's own commits made."""
    for path in (git_folder / "lfs" / "objects").glob("??/??/*"):
        source = _object(git_folder / "lfs", path.name)
        if files.is_file(source) and files.is_within(git_folder.parent, source):
            _share(path.name, git_folder / "lfs", hub.path / "lfs")


def file_of(hub: Hub, blob: bytes) -> Path | None:
    """The content that a blob points to, if it is a pointer and the hub has that."""
    found = _POINTER.search(os.fsdecode(blob))
    return path if found and (path := _object(hub.path / "lfs", found[1])).exists() else None


def _object(storage: Path, oid: str) -> Path:
    return storage / "objects" / oid[:2] / oid[2:4] / oid


def _storage(user: Git) -> Path:
    common = user.text("rev-parse", "--path-format=absolute", "--git-common-dir")
    return Path(common, user.maybe("config", "lfs.storage") or "lfs")


def _share(oid: str, source: Path, target: Path) -> bool:
    """Whether `target` has the object afterwards."""
    source, target = _object(source, oid), _object(target, oid)
    if not target.exists() and source.exists():
        draft = files.scratch(target.parent)
        try:
            os.link(source, draft)
        except OSError:
            shutil.copyfile(source, draft)
        durability.replace(draft, target)
    return target.exists()
