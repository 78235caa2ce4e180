"""Brings an index up to date with a working tree, also where `git add` would fail or store a nested repository."""

import os
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path

from doggedly.workspace import files
from doggedly.workspace.git import Git, nul_joined
from doggedly.workspace.ignore import Private

_PLACEHOLDER = ".doggedly-placeholder"
_CONVERSIONS = ("text", "eol", "crlf", "ident", "filter", "working-tree-encoding")


def differences(git: Git, private: Private, *options: str, timeout: float | None = None) -> list[str]:
    """Paths that are changed, deleted or new. A new nested repository is given as `folder/`."""
    listing = ("ls-files", "-z", "--modified", "--others", "--exclude-standard", *private.options(), *options)
    return git.records(*listing, timeout=timeout)


def as_checked_out(git: Git, paths: Collection[str], scratch: Path) -> set[str]:
    """Those of `paths` that nobody touched. Git calls a file modified if its attributes would store it otherwise."""
    present = [path for path in paths if files.is_storable(git.cwd / path)]
    found = os.fsdecode(git.run("check-attr", "-z", "--all", "--stdin", stdin=nul_joined(present)).stdout).split("\0")
    entries = zip(found[::3], found[1::3], found[2::3], strict=False)
    converted = {path for path, name, value in entries if name in _CONVERSIONS and value != "unset"}
    if not converted:
        return set()
    try:
        # It fails for the paths that are new, and writes the others all the same.
        git.run("checkout-index", "-q", "-z", "--stdin", f"--prefix={scratch}/", stdin=nul_joined(converted), ok=None)
        return {path for path in converted if files.is_same(scratch / path, git.cwd / path)}
    finally:
        files.remove(scratch)


def stage(
    git: Git,
    paths: Iterable[str],
    private: Private,
    *,
    oid: str,
    guard: Callable[[Collection[str]], None] = lambda paths: None,
) -> None:
    """Makes the index agree with the disk at `paths`. `oid` is any object id. `guard` may refuse the files."""
    present: set[str] = set()
    paths = set(paths)
    opened: set[str] = set()
    while paths:
        found, gone, nested = _sort_out(git.cwd, (path for path in paths if not private.holds(path)))
        present |= found
        guard(present)
        nested -= opened
        opened |= nested
        # Git lists the files of a nested repository like any others once the index has an entry inside it.
        placeholders = [f"{folder}/{_PLACEHOLDER}" for folder in nested]
        entries = [removal(path, oid) for path in gone] + [f"100644 {oid}\t{path}" for path in placeholders]
        set_entries(git, entries)
        paths = {*placeholders, *differences(git, private, "--", *nested)} if nested else set()
    if present:
        git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_joined(sorted(present)))


def removal(path: str, oid: str) -> str:
    """An entry that removes `path`. Git wants an id of the right length, and does not look at it."""
    return f"0 {oid}\t{path}"


def set_entries(git: Git, entries: Collection[str]) -> None:
    if entries:
        git.run("update-index", "-z", "--index-info", stdin=nul_joined(entries))


def _sort_out(root: Path, paths: Iterable[str]) -> tuple[set[str], set[str], set[str]]:
    """Splits paths into files, those that are no longer files, and nested repositories."""

    @cache
    def reachable(folder: str) -> bool:
        return not folder or (reachable(folder.rpartition("/")[0]) and files.is_folder(root / folder))

    present = set()
    gone = set()
    nested = set()
    for path in (path.removesuffix("/") for path in paths):
        if reachable(path.rpartition("/")[0]) and files.is_storable(root / path):
            present.add(path)
            continue
        gone.add(path)
        if reachable(path) and os.path.lexists(root / path / ".git") and not _is_worktree(root / path):
            nested.add(path)
    return present, gone, nested


def _is_worktree(folder: Path) -> bool:
    """Whether `git worktree add` made the folder, which is then a second copy of a project."""
    link = folder / ".git"
    return link.is_file() and b"/.git/worktrees/" in link.read_bytes()
