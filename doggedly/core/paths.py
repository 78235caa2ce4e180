"""Matches paths in a repository against the files, folders and globs that a task lists."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from unicodedata import normalize


def matching(paths: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The paths that a pattern names, or that lie in a folder which one names.

    Patterns start at the repository's root, except that a glob with no `/` matches at any depth. `*` stays within one
    name, and `**` spans any number of folders.
    """
    split = [_pattern(pattern) for pattern in patterns]
    return [path for path in paths if any(_covers(pattern, _names(path)) for pattern in split)]


def _names(path: str) -> list[str]:
    return [name for name in normalize("NFC", path).split("/") if name not in ("", ".")]


def _pattern(text: str) -> list[str]:
    anywhere = "/" not in text.rstrip("/") and any(mark in text for mark in "*?")
    return ["**", *_names(text)] if anywhere else _names(text)


def _covers(pattern: Sequence[str], names: Sequence[str]) -> bool:
    depths = {0}
    for part in pattern:
        if part == "**":
            depths = set(range(min(depths), len(names) + 1))
        else:
            # A name such as `[id].tsx` also stands for itself.
            depths = {n + 1 for n in depths if n < len(names) and (names[n] == part or fnmatchcase(names[n], part))}
        if not depths:
            return False
    return True
