"""Turns a command's TARGET into a task."""

import shlex
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from doggedly.core.machines.definition import Machine
from doggedly.core.machines.metadata import MachineMetadata
from doggedly.core.tasks.flags import Flag, by_field, check_inputs, flags_of, read_flags
from doggedly.core.tasks.layers import Data
from doggedly.core.tasks.parse import task_data
from doggedly.core.tasks.prompt_text import is_placeholder
from doggedly.loading.bundle import as_input_error
from doggedly.loading.layered import Overrides, Stack, stack
from doggedly.loading.lookup import locate
from doggedly.loading.prompts import Prompt
from doggedly.loading.scriptfile import definition, resolve_agent
from doggedly.loading.taskfile import assemble
from doggedly.model.errors import InputError
from doggedly.model.task.spec import Task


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


@dataclass(kw_only=True)
class OpenedTarget(Target):
    stack: Stack
    """The layers that its task was made from."""


def described(task: Task) -> Target:
    config = task.strategy.script
    if not config or not config.bundle:
        return Target(task, task.description or task.prompt.partition("\n")[0])
    script = definition(config.bundle)
    about = script.settings.get("when_to_use", ""), script.settings.get("phases", ())
    return Target(task, task.description or script.description, *about, script.arguments, config.args)


def machine_in(task: Task) -> Machine | None:
    config = task.strategy.script
    defined = definition(config.bundle) if config and config.bundle else None
    return defined.machine if isinstance(defined, MachineMetadata) else None


def open_target(
    target: str | Path | Data | None, overrides: Overrides | None = None, *, defaults: bool = False
) -> OpenedTarget:
    """The settings of its agents are checked by those agents. Its arguments may be incomplete, and its prompt missing.

    `defaults` puts the user's and the repository's under it.
    """
    layers = stack(locate(target) if isinstance(target, str) else target, overrides or Overrides(), defaults=defaults)
    return OpenedTarget(**vars(described(assemble(layers.merged, resolve_agent))), stack=layers)


def prompt_problem(found: OpenedTarget, target: str) -> str | None:
    """Why the task cannot start with the prompt that it has, and what to type."""
    command = f'doggedly run {shlex.quote(target)} --prompt "WHAT IS TO BE DONE"'
    if not found.stack.has_prompt:
        return f"{target} has no `prompt`. Add one, or give it with a flag: {command}"
    if is_placeholder(found.task.prompt):
        layer, path = found.stack.merged.origin(("prompt",))
        return f"{layer.where(path)}: the prompt is still the placeholder of `doggedly init`. Edit it, or: {command}"
    return None


def load(
    target: str | Path | Task | Mapping[str, Any],
    args: BaseModel | Mapping[str, Any] | None = None,
    *,
    prompt: str | None = None,
    repo: str | Path | None = None,
    defaults: bool = True,
) -> Task:
    """The task that `doggedly run TARGET` would start, for `Client.start`. `args` are a script's arguments.

    `prompt` and `repo` are the flags of those names. Without `defaults`, no doggedly.yaml or config.yaml is read.
    """
    source = task_data(target, every_type=False) if isinstance(target, Task) else target
    overrides = Overrides(prompt=None if prompt is None else Prompt(prompt, "prompt"), repo=repo)
    found = open_target(source if isinstance(source, str | Path) else dict(source), overrides, defaults=defaults)
    if not found.stack.has_prompt:
        raise InputError(
            f"{source if isinstance(source, str | Path) else 'the task'} has no `prompt`. Add one, or pass prompt=."
        )
    for text in found.stack.warnings:
        warnings.warn(text, stacklevel=2)
    given = args.model_dump(mode="json") if isinstance(args, BaseModel) else args
    return found.given(given or {})
