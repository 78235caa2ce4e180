"""Reads the settings that belong to one type of agent."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from doggedly.model.agents import AgentSpec
from doggedly.model.base import Written
from doggedly.model.errors import InputError

Extra = TypeVar("Extra", bound=Written)


def read_extra(model: type[Extra], spec: AgentSpec) -> Extra:
    """Validates `agent.extra`, and names every mistake in one `InputError`."""
    try:
        return model.model_validate(spec.extra)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            where = ".".join(["agent.extra", *map(str, problem["loc"])])
            if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
                hint = nearest(str(problem["loc"][0]), model.model_fields)
                problems.append(f"{where}: the {spec.type} agent has no such key. {hint}")
            else:
                problems.append(f"{where}: {problem['msg'].removeprefix('Value error, ')}")
        raise InputError("\n".join(problems)) from None


def nearest(name: str, known: Iterable[str]) -> str:
    names = list(known)
    near = get_close_matches(name.lower(), names, n=1)
    return f"Did you mean {near[0]!r}?" if near else f"Use one of {', '.join(names)}."


def existing(key: str, path: str, folder: Path) -> str:
    """The absolute form of a path that a task gives relative to its own folder."""
    found = folder.absolute() / Path(path).expanduser()
    if not found.exists():
        raise InputError(f"{key}: {found} does not exist. Paths are relative to the task file.")
    return str(found)
