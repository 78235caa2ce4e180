"""Makes empty virtual environments on the user's own Python, which is started for only the first of a run's lanes."""

import json
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from doggedly.host.processes import TAG_VARIABLE
from doggedly.workspace import files
from doggedly.workspace.git import Env

_MAKER = Path(__file__).with_name("scripts") / "make_virtualenv.py"
_KEPT = 20


@dataclass(frozen=True)
class _Made:
    place: Path
    facts: dict[str, Any]
    entries: list[tuple[Path, int, bytes]]
    """The path, the mode, and the content or the target of each. A folder comes before what it holds."""


_made: dict[tuple[object, ...], _Made] = {}
"""In memory, where neither a lane's processes nor a power cut can change one."""


def make_empty(python: Path, place: Path, env: Env, output_of: Callable[[list[str]], str]) -> dict[str, Any] | None:
    """Returns where that Python's packages and programs are, or None if it cannot make an environment."""
    key = python, place.parent, *sorted(pair for pair in env.items() if pair[0] != TAG_VARIABLE)
    if (made := _made.get(key)) and Path(made.facts["base"]).exists():
        _repeat(made, place)
        return made.facts
    if not (answer := output_of([str(python), "-B", str(_MAKER), str(place)])):
        return None
    entries = [(path.relative_to(place), path.lstat().st_mode, _content(path)) for path in sorted(place.rglob("*"))]
    if len(_made) >= _KEPT:
        _made.clear()
    made = _made[key] = _Made(place, json.loads(answer.splitlines()[-1]), entries)
    return made.facts


def _content(path: Path) -> bytes:
    return os.fsencode(path.readlink() if path.is_symlink() else files.read(path))


def _repeat(made: _Made, place: Path) -> None:
    # With its parent's name, which is the same: the path before that may be quoted.
    old, new = (os.fsencode(Path(each.parent.name, each.name)) for each in (made.place, place))
    place.mkdir()
    for name, mode, content in made.entries:
        if stat.S_ISDIR(mode):
            (place / name).mkdir()
        elif stat.S_ISLNK(mode):
            (place / name).symlink_to(os.fsdecode(content))
        else:
            (place / name).write_bytes(content.replace(old, new))
