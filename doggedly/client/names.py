"""Finds a saved script or task by its name: in the project, in the Doggedly home, or among those that come with it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from doggedly.host.settings import Settings
from doggedly.model.errors import InputError
from doggedly.rules.faults import nearest, printable

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}")
_SUFFIXES = (".py", ".yaml", ".yml")
_ENTRIES = ("task.yaml", "main.py")


@dataclass(frozen=True)
class Named:
    name: str
    place: str
    path: Path


def places() -> dict[str, Path]:
    """In the order in which they are searched."""
    here = Path.cwd()
    project = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    return {
        "project": project / ".doggedly" / "saved",
        "home": Settings().home / "saved",
        "bundled": Path(__file__).parents[1] / "bundled",
    }


def all_named() -> list[Named]:
    """Of several with one name, the first is the one that runs."""
    found = []
    for place, folder in places().items():
        for path in sorted(folder.glob("*")):
            name = path.name if path.is_dir() else path.stem
            if NAME.fullmatch(name) and (entry_of(path) if path.is_dir() else path.suffix.casefold() in _SUFFIXES):
                found.append(Named(name, place, path))
    return found


def named(name: str) -> Named | None:
    return next((each for each in all_named() if each.name.casefold() == name.casefold()), None)


def entry_of(folder: Path) -> Path | None:
    return next((folder / name for name in _ENTRIES if os.path.isfile(folder / name)), None)  # noqa: PTH113


def locate(target: str) -> Path:
    """A file, or a folder that can be run, beats a saved name."""
    path = Path(target)
    if not NAME.fullmatch(target) or path.is_file() or entry_of(path):
        return path
    if found := named(target):
        return found.path
    if path.is_dir():
        return path
    guess = nearest(target, [each.name for each in all_named()])
    advice = f"Did you mean `{guess}`?" if guess else "Check the path. `doggedly saved` lists the names"
    raise InputError(f"{printable(target)}: no such file, and nothing is saved under that name. {advice}")
