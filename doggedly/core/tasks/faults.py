"""Faults in what a person or a planner wrote, each with its key path."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from doggedly.model.errors import InputError

KeyPath = tuple[str | int, ...]

MAX_FAULTS = 50
"""How many faults one message lists."""


@dataclass(frozen=True)
class Fault:
    path: KeyPath
    message: str
    """Says the fix."""

    def under(self, *prefix: str | int) -> "Fault":
        return Fault((*prefix, *self.path), self.message)

    def __str__(self) -> str:
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{printable(part)}" for part in self.path)
        return f"{place.removeprefix('.')}: {self.message}" if place else self.message


class InvalidInput(InputError):
    """Lists faults by key path. A caller that has the file can turn `faults` into lines."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(faults)
        self.faults = list(faults)

    def __str__(self) -> str:
        return listing([str(fault) for fault in self.faults])


def listing(lines: Sequence[str]) -> str:
    more = ["There are more faults. Correct these first."] if len(lines) > MAX_FAULTS else []
    return "\n".join([*lines[:MAX_FAULTS], *more])


def printable(value: object, limit: int = 100) -> str:
    """One short line that holds no terminal control characters."""
    text = str(value)
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:limit])
    return f"{shown}..." if len(text) > limit else shown


def quoted(*values: object) -> str:
    return ", ".join(f"`{printable(value)}`" for value in values)


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that was most likely meant, whatever the letter case."""
    folded = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(word[:100].casefold(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None
