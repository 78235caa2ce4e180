"""Finds a script or task by its name: in the project, in the Doggedly home, in the bundled set, or in a package."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from doggedly.core.tasks.faults import nearest, printable, quoted
from doggedly.host.settings import Settings
from doggedly.loading.packages import registry
from doggedly.model.errors import InputError

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}")
_COMMAND = re.compile(rf"[A-Za-z0-9][A-Za-z0-9._-]{{0,199}}/{NAME.pattern}")
SUFFIXES = (".py", ".yaml", ".yml")
_ENTRIES = ("task.yaml", "main.py")


@dataclass(frozen=True)
class Named:
    name: str
    place: str
    path: Path


def places(here: Path | None = None) -> dict[str, Path]:
    """The folders of saved names, in the order in which they are searched."""
    here = here or Path.cwd()
    project = next((folder for folder in (here, *here.parents) if _is_repository(folder)), here)
    return {
        "project": project / ".doggedly" / "saved",
        "home": Settings().home / "saved",
        "bundled": Path(__file__).parents[1] / "bundled",
    }


def all_named(here: Path | None = None) -> list[Named]:
    """Every saved, bundled and packaged name. Of several with one name, the first is the one that runs."""
    found = []
    for place, folder in places(here).items():
        for path in sorted(folder.glob("*")):
            name = path.name if path.is_dir() else path.stem
            if NAME.fullmatch(name) and (entry_of(path) if path.is_dir() else path.suffix.casefold() in SUFFIXES):
                found.append(Named(name, place, path))
    for package in registry.installed():
        found += [
            Named(f"{package.name}/{name}", "package", package.site / at) for name, at in package.commands.items()
        ]
    return found


def named(name: str) -> Named | None:
    """A package's command needs no `package/` if nothing else has its name."""
    owner, slash, command = name.casefold().rpartition("/")
    package = registry.find(owner) if slash else None
    wanted, known = f"{package.name}/{command}" if package else name.casefold(), all_named()
    if exact := next((each for each in known if each.name.casefold() == wanted), None):
        return exact
    if package:
        raise InputError(f"{package.name} has no command {quoted(command)}. It has: {', '.join(package.commands)}")
    found = [each for each in known if each.name.casefold().rpartition("/")[2] == wanted]
    if len(found) > 1:
        raise InputError(f"several packages have {quoted(name)}. Name one: {', '.join(each.name for each in found)}")
    return found[0] if found else None


def entry_of(folder: Path) -> Path | None:
    return next((folder / name for name in _ENTRIES if os.path.isfile(folder / name)), None)  # noqa: PTH113


def locate(target: str) -> Path:
    """The path of a TARGET. A file, or a folder that can be run, beats a saved name."""
    path = Path(target)
    if re.search(r"\s", target) and not os.path.lexists(target):
        shown = shlex.quote(target) if target.isprintable() and len(target) < 300 else '"YOUR TEXT"'
        raise InputError(f"{printable(target)}: no such file. If it is the prompt: doggedly run --prompt {shown}")
    if not (NAME.fullmatch(target) or _COMMAND.fullmatch(target)) or path.is_file() or entry_of(path):
        return path
    if found := named(target):
        return found.path
    if path.is_dir():
        return path
    if package := registry.find(target):
        commands = ", ".join(f"{package.name}/{command}" for command in package.commands)
        raise InputError(f"{target} is a package. Name one of its commands: {commands}")
    guess = nearest(target, [each.name for each in all_named()])
    advice = f"Did you mean `{guess}`?" if guess else "Check the path. `doggedly saved` lists the names."
    raise InputError(
        f"{printable(target)}: no such file, and nothing is saved under that name. {advice}\n"
        'A prompt needs its flag, and quotes: doggedly run --prompt "WHAT IS TO BE DONE"'
    )


def _is_repository(folder: Path) -> bool:
    """An empty `.git` is none. Codex's sandbox leaves one in the temporary folder."""
    return (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists()
