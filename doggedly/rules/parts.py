"""Finds the parts of one type in a task, however deep its strategies are nested."""

from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel

from doggedly.model.goals import Goal
from doggedly.rules.faults import KeyPath

T = TypeVar("T")


def parts(value: object, kind: type[T], path: KeyPath = ()) -> Iterator[tuple[KeyPath, T]]:
    """Each with its place, outer ones first."""
    if isinstance(value, kind):
        yield path, value
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from parts(item, kind, (*path, index))
    elif isinstance(value, BaseModel) and not isinstance(value, Goal):
        for name, item in value:
            yield from parts(item, kind, (*path, name))


def commands_in(value: object) -> list[str]:
    """The shell commands that a strategy's settings name: those of critics, scorers, metrics and triggers."""
    keys = ((name, text) for _, model in parts(value, BaseModel) for name, text in model)
    return [text for name, text in keys if name.endswith(("command", "measurement")) and isinstance(text, str)]
