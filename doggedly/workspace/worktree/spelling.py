"""Renames that change only letter case, which git does not see on a case-insensitive file system."""

import os
import unicodedata
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path

from doggedly.workspace import files
from doggedly.workspace.git import GITLINK, Git


def renamed(git: Git) -> dict[str, str]:
    """The paths of the index that are spelled otherwise on disk, each with that spelling."""
    if not ignores_case(git.cwd):
        return {}

    @cache
    def names_in(folder: str) -> list[str]:
        path = git.cwd / folder
        return [child.name for child in path.iterdir()] if files.is_folder(path) else []

    entries = (record.partition("\t") for record in git.records("ls-files", "-z", "--stage"))
    return respelled([path for entry, _, path in entries if not entry.startswith(GITLINK)], names_in)


def restore(git: Git) -> None:
    """Gives the files and folders on disk the index's spelling."""
    for wanted, found in renamed(git).items():
        folder = git.cwd
        for right, wrong in zip(wanted.split("/"), found.split("/"), strict=True):
            if right != wrong:
                (folder / wrong).rename(folder / right)
            folder /= right


def respelled(paths: Collection[str], names_in: Callable[[str], Iterable[str]]) -> dict[str, str]:
    """Paths that clash in the index, such as `README` and `readme`, share one name on disk and are left alone."""
    spellings: dict[str, set[str]] = {}
    for path in paths:
        while path:
            spellings.setdefault(_folded(path), set()).add(path)
            path = path.rpartition("/")[0]

    @cache
    def listing(folder: str) -> dict[str, str]:
        return {_folded(name): name for name in names_in(folder)}

    @cache
    def on_disk(path: str) -> str:
        parent, _, name = path.rpartition("/")
        folder = on_disk(parent) if parent else ""
        found = listing(folder).get(_folded(name), name)
        same = _composed(found) == _composed(name) or len(spellings[_folded(path)]) > 1
        return f"{folder}/{name if same else _composed(found)}".removeprefix("/")

    return {path: on_disk(path) for path in paths if on_disk(path) != path}


def ignores_case(folder: Path) -> bool:
    return os.path.lexists(folder / ".GIT")


def _composed(name: str) -> str:
    """macOS may list an accented letter as two code points."""
    return unicodedata.normalize("NFC", name)


def _folded(name: str) -> str:
    return _composed(name).casefold()
