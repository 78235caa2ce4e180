"""Decides which paths into the user's checkout are rewritten to point into a lane."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from doggedly.core.setup.relocation import Relocation, words_of
from doggedly.core.setup.unrunnable import INSTALLED
from doggedly.workspace.git import Env

_FINDS_ITSELF = re.compile(rb"dirname|BASH_SOURCE|\$\{0%|import\.meta")
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs", ".rb", ".pl")
_DATABASES = (".db", ".sqlite", ".sqlite3", ".duckdb")


@dataclass(frozen=True)
class LanePaths:
    checkout: Path
    lane: Path
    folder: str
    env: Env
    in_base: Callable[[str], bool]
    """Whether the base commit has a path, given from the top of the repository."""
    commands: Sequence[str] = ()
    """The user's commands, which may spell the checkout's path in their own way."""

    @cached_property
    def everything(self) -> Relocation:
        """The relocation of the whole checkout.

        In a repository of dotfiles only the working folder moves, as all the user's tools lie in the rest.
        """
        home = Path(os.path.realpath(self.env.get("HOME") or "/"))
        for inside in ("", self.folder):
            if not home.is_relative_to(top := self.checkout / inside):
                return Relocation(self._spellings(top), str(self.lane / inside), home=self.env.get("HOME", ""))
        return Relocation([], str(self.lane))

    @property
    def of_variables(self) -> Relocation:
        """The relocation for variables. An untracked file, such as a key, stays, unless it is a database."""

        def stays(inside: str) -> bool:
            path = Path(self.everything.sources[0], inside)
            return (
                self._is_untracked_file(inside)
                and path.suffix.lower() not in _DATABASES
                and not _start_of(path).startswith(b"SQLite format")
            )

        return replace(self.everything, stays=stays)

    @property
    def of_commands(self) -> Relocation:
        """The relocation for commands. An untracked script stays, unless it would then work on the checkout."""

        def stays(inside: str) -> bool:
            path = Path(self.everything.sources[0], inside)
            if not (self._is_untracked_file(inside) and (os.access(path, os.X_OK) or path.suffix in _SCRIPTS)):
                return False
            script = _start_of(path)
            if self.everything.shell(text := os.fsdecode(script)) != text and b"\0" not in script:
                return False
            return path.suffix == ".py" or not _FINDS_ITSELF.search(script)

        return replace(self.everything, stays=stays)

    def _is_untracked_file(self, inside: str) -> bool:
        path = Path(self.everything.sources[0], inside)
        if INSTALLED.search(inside) or not os.path.isfile(path) or Path(self.everything.target, inside).exists():  # noqa: PTH113
            return False
        return not self.in_base(os.path.relpath(path, self.checkout))

    def _spellings(self, top: Path) -> list[str]:
        """The shell may know the checkout through a link, as it does all of /tmp on macOS."""
        known = [entry for value in self.env.values() for entry in value.split(":")]
        known += words_of(self.commands, self.env.get("HOME", ""))
        folders: set[str] = set()
        for entry in filter(os.path.isabs, known):
            folder = str(Path(entry))
            while folder not in folders:
                folders.add(folder)
                folder = os.path.dirname(folder)  # noqa: PTH120
        same = (each for each in sorted(folders) if _is_same_folder(each, top) and os.path.realpath(each) == str(top))
        return list(dict.fromkeys([str(top), *same]))


def _is_same_folder(path: str, other: Path) -> bool:
    """Far quicker than resolving each link of a path, and every launch asks about every folder of every variable."""
    with suppress(OSError, ValueError):
        return other.samefile(path)
    return False


def _start_of(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(100_000)
    return b""
