"""The project files that set-up is detected from, and the steps that are detected."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Project:
    """A commit's files. Every path is relative to the top of the repository, which is the empty path."""

    files: Collection[str]
    """Those of the commit."""
    read: Callable[[str], str]
    folder: str = ""
    """The working folder."""
    checks: Sequence[str] = ()
    installed: Callable[[str], str | None] = lambda path: None
    """The start of a file in the user's checkout, "" for a folder, or None. It shows how they work on the project."""
    has_program: Callable[[str], bool] = lambda name: True
    has_virtualenv: bool = True
    """Whether a lane has a Python environment of its own, as all but containers do."""
    active_virtualenv: bool = False

    def has(self, folder: str, *names: str) -> bool:
        return any(posixpath.join(folder, name) in self.files for name in names)

    def text(self, folder: str, name: str) -> str:
        return self.read(posixpath.join(folder, name)) if self.has(folder, name) else ""

    def data(self, folder: str, name: str, *keys: str) -> Any:
        """A value in a JSON or TOML manifest, or None. A manifest that does not parse is its manager's to report."""
        value = None
        with suppress(ValueError, RecursionError):
            value = (json.loads if name.endswith(".json") else tomllib.loads)(self.text(folder, name))
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def user_has(self, folder: str, *names: str) -> bool:
        return any(self.installed(posixpath.join(folder, name)) is not None for name in names)

    def checks_name(self, *programs: str) -> bool:
        pattern = rf"(?<![\w.-])({'|'.join(map(re.escape, programs))})(\d[\d.]*)?(?![\w./-])"
        return any(re.search(pattern, check) for check in self.checks)


@dataclass(frozen=True)
class Step:
    """One thing to install."""

    name: str
    folder: str
    commands: Sequence[str]
    """The ways to do it, best first. One that fails on the base commit gives way to the next."""

    @property
    def key(self) -> str:
        return f"{self.folder}:{self.name}"

    def lines(self, start: str) -> list[str]:
        """The commands, as they are typed in the folder `start`."""
        path = posixpath.relpath(f"/{self.folder}", f"/{start}")
        # Without the dot, `cd` would search CDPATH, and take a leading dash for an option.
        change = "" if path == "." else f"cd {shlex.quote(path if path.startswith('..') else f'./{path}')} && "
        return [change + command for command in self.commands]


def upwards(folder: str) -> Iterator[str]:
    """A folder and those above it, nearest first."""
    yield folder
    while folder:
        yield (folder := posixpath.dirname(folder))


def strings(value: Any) -> list[str]:
    """The texts in a manifest's value, however they are nested."""
    if isinstance(value, dict | list):
        return [text for part in (value.values() if isinstance(value, dict) else value) for text in strings(part)]
    return [value] if isinstance(value, str) else []
