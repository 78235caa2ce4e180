"""Turns a command's TARGET into a task."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from doggedly.client.bundling import MAIN, as_input_error
from doggedly.client.names import entry_of, locate
from doggedly.client.taskfile import load_task
from doggedly.loading.scriptfile import definition, resolve_agent, script_task, with_scripts
from doggedly.model.errors import InputError
from doggedly.model.scripts import ScriptConfig
from doggedly.model.task import Task
from doggedly.rules.inputs import Flag, by_field, check_inputs, flags_of, read_flags
from doggedly.rules.machines.definition import Machine
from doggedly.rules.machines.outline import Outline


@dataclass
class Target:
    """A task, with what its code says about itself."""

    task: Task
    description: str = ""
    when_to_use: str = ""
    phases: Sequence[str] = ()
    inputs: type[BaseModel] | None = None
    args: dict[str, Any] | None = None
    """Where the task holds its arguments. None if it is not code."""

    def flags(self, taken: Collection[str] = ()) -> list[Flag]:
        with as_input_error():
            return flags_of(self.inputs, taken)

    def given(self, args: Mapping[str, Any], words: Sequence[str] = (), taken: Collection[str] = ()) -> Task:
        """The task with its arguments: the flags in `words` beat `args`, which beat its own."""
        flags = self.flags(taken)
        values = by_field(self.inputs, args) | read_flags(flags, words, taken)
        if self.args is None:
            if values:
                raise InputError("only a script takes arguments, and this is a task. Leave them out.")
            return self.task
        with as_input_error():
            check_inputs(self.inputs, self.args | values, flags if taken else ())
        self.args |= values
        return self.task


def described(task: Task) -> Target:
    if not isinstance(config := task.strategy.config, ScriptConfig) or not config.bundle:
        return Target(task, task.description or task.prompt.partition("\n")[0])
    script = definition(config.bundle)
    about = script.settings.get("when_to_use", ""), script.settings.get("phases", ())
    return Target(task, task.description or script.description, *about, script.arguments, config.args)


def machine_in(task: Task) -> Machine | None:
    config = task.strategy.config
    defined = definition(config.bundle) if isinstance(config, ScriptConfig) and config.bundle else None
    return defined.machine if isinstance(defined, Outline) else None


def open_target(target: str | Path) -> Target:
    """The settings of its agents are checked by those agents. Its arguments may be incomplete."""
    path = locate(target) if isinstance(target, str) else target
    if path.suffix.casefold() == ".py" or entry_of(path) == path / MAIN:
        return described(script_task(path))
    return described(load_task(path, resolve_agent=resolve_agent, with_scripts=with_scripts))


def load(target: str | Path, args: BaseModel | Mapping[str, Any] | None = None) -> Task:
    """The task of a task file, a script or a saved name, for `Client.start`. `args` are a script's arguments."""
    given = args.model_dump(mode="json") if isinstance(args, BaseModel) else args
    return open_target(target).given(given or {})
