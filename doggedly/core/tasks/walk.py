"""Finds the parts of one type in a task, however deep its strategies are nested."""

from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel

from doggedly.core.goals.validate import flatten
from doggedly.core.tasks.faults import KeyPath
from doggedly.model.task.goals import Goal
from doggedly.model.task.spec import Task

T = TypeVar("T")

_MAX_CHECKS = 10


def parts(value: object, kind: type[T], path: KeyPath = ()) -> Iterator[tuple[KeyPath, T]]:
    """Every instance of `kind` in a value, with its key path, outer ones first."""
    if isinstance(value, kind):
        yield path, value
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from parts(item, kind, (*path, index))
    elif isinstance(value, BaseModel) and not isinstance(value, Goal):
        for name, item in value:
            yield from parts(item, kind, (*path, name))


def check_commands(task: Task) -> list[str]:
    """The start of the first few commands that the user checks the work with."""
    own = [entry.goal.check for entry in flatten(task.goals or []) if entry.goal.check]
    commands = [*commands_in(task.milestone_validators), *commands_in(task.strategy), *own]
    return list(dict.fromkeys(command[:300] for command in commands))[:_MAX_CHECKS]


def commands_in(value: object) -> list[str]:
    """The shell commands that a strategy's settings name: those of critics, scorers, metrics and triggers."""
    keys = ((name, text) for _, model in parts(value, BaseModel) for name, text in model)
    return [text for name, text in keys if name.endswith(("command", "measurement")) and isinstance(text, str)]
