"""Stacks the layers of a task: the files of defaults, the TARGET and the flags."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from doggedly.core.tasks.faults import InvalidInput
from doggedly.core.tasks.layers import Data, Layer, Merged, merge, value_at
from doggedly.core.tasks.parse import task_data
from doggedly.loading.bundle import MAIN
from doggedly.loading.defaults import (
    defaults_layer,
    has_scripts,
    is_repository_file,
    repository_file,
    repository_layer,
    user_file,
)
from doggedly.loading.lookup import entry_of
from doggedly.loading.prompts import Prompt, is_prompt_file, read_prompt
from doggedly.loading.repo import repo_folder
from doggedly.loading.scriptfile import resolve_agent, script_task, with_scripts
from doggedly.loading.taskfile import assemble, is_script, read_document, real_path, task_layer
from doggedly.model.errors import InputError
from doggedly.workspace.start import working_folder

NO_PROMPT = "(no prompt)"
"""Stands in while a task without one is checked."""


@dataclass(frozen=True)
class Overrides:
    """The flags that decide which defaults apply. The others are added to the finished task."""

    prompt: Prompt | None = None
    repo: str | Path | None = None
    agent: str | None = None
    strategy: str | None = None


@dataclass
class Stack:
    merged: Merged
    has_prompt: bool
    files: list[str]
    """The files of defaults that were read."""
    warnings: list[str]
    is_defaults: bool
    """Whether the target was a file of defaults, or there was none."""


def stack(target: Path | Data | None, overrides: Overrides, *, defaults: bool) -> Stack:
    is_defaults = isinstance(target, Path) and _is_defaults(target)
    own = [] if is_defaults else _own_layers(target, overrides)
    own = _with_flags(own or [Layer({}, "the command line", Path.cwd())], overrides)
    lower: list[Layer] = []
    warnings: list[str] = []
    if defaults or is_defaults:
        lower, warnings = _defaults(own, target if isinstance(target, Path) else None, is_defaults=is_defaults)
    has_prompt = any(layer.data.get("prompt") is not None for layer in own)
    if not has_prompt:
        own[-1] = replace(own[-1], data=own[-1].data | {"prompt": NO_PROMPT})
    files = [layer.source for layer in lower]
    return Stack(merge([*lower, *own]), has_prompt, files, warnings, is_defaults or target is None)


def _defaults(own: list[Layer], target: Path | None, *, is_defaults: bool) -> tuple[list[Layer], list[str]]:
    user = [defaults_layer(file)] if os.path.lexists(file := user_file()) else []
    if target and is_defaults and is_repository_file(target):
        found: Path | None = target
    else:
        found = repository_file(_working_folder(merge([*user, *own])))
    if found is None:
        return user, []
    if target and not is_defaults and _same(found, target):
        return user, [f"{target} has a prompt, so it is a task. Rename it: other runs here read it as their defaults"]
    layer, warnings = repository_layer(found, user[0].data if user else {}, merge(own).data)
    return [*user, layer], warnings


def _is_defaults(path: Path) -> bool:
    if is_repository_file(path) and path.is_file():
        return value_at(read_document(path).data, "prompt") is None
    return path.stem.casefold() == "config" and _same(path, user_file())


def _same(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _working_folder(merged: Merged) -> Path:
    """Where the search for the repository's file starts. A value with a fault is reported later, with its line."""
    repo, inner = (value_at(merged.data, "workspace", key) for key in ("repo", "folder"))
    start = Path.cwd()
    if isinstance(repo, str) and "\0" not in repo:
        start = Path(real_path(merged.folder(("workspace", "repo")), repo.strip()))
    if not start.is_dir() or not isinstance(inner, str) or "\0" in inner:
        return start
    try:
        return Path(*working_folder(start, inner.strip(), os.environ))
    except InputError as error:
        layer, path = merged.origin(("workspace", "folder"))
        raise InputError(f"{layer.where(path)}: {error}") from None


def _own_layers(target: Path | Data | None, overrides: Overrides) -> list[Layer]:
    if not isinstance(target, Path):
        return [] if target is None else [Layer(target, "the task", Path.cwd())]
    if target.suffix.casefold() == ".py" or entry_of(target) == target / MAIN:
        return [Layer(task_data(script_task(target), every_type=False), str(target), _folder_of(target))]
    if is_prompt_file(target):
        if overrides.prompt:
            raise InputError(f"{target} is a prompt, and a flag gives another. Leave out one of the two.")
        return [_prompt_layer(read_prompt(target), named=False)]
    layer = task_layer(target)
    return _script_layers(layer, overrides) if has_scripts(layer.data) else [layer]


def _folder_of(script: Path) -> Path:
    real = Path(os.path.realpath(script))
    return real if real.is_dir() else real.parent


def _script_layers(layer: Layer, overrides: Overrides) -> list[Layer]:
    """A task file that names scripts, with their settings as the layer below its own keys."""
    lacks_prompt = layer.data.get("prompt") is None and (is_script(layer.data) or overrides.prompt is not None)
    merged = merge([replace(layer, data=layer.data | {"prompt": NO_PROMPT}) if lacks_prompt else layer])
    try:
        task = with_scripts(
            assemble(merged, resolve_agent), layer.folder, has_prompt=not (lacks_prompt and is_script(layer.data))
        )
    except InvalidInput as error:
        raise InputError(merged.explain(error.faults)) from None
    data = task_data(task, every_type=False)
    script = value_at(data, "strategy", "config", "file") or f"a script of {layer.source}"
    return [Layer(data, script, layer.folder), replace(layer, data=_only(data, layer.data))]


def _only(data: Any, keys: Any) -> Any:
    if not (isinstance(data, dict) and isinstance(keys, dict)):
        return data
    return {key: _only(value, keys[key]) for key, value in data.items() if keys.get(key) is not None}


def _prompt_layer(prompt: Prompt, *, named: bool) -> Layer:
    name = {"name": prompt.title} if prompt.title and not named else {}
    return Layer({"prompt": prompt.text, **name}, prompt.source, Path.cwd())


def _with_flags(own: list[Layer], overrides: Overrides) -> list[Layer]:
    written = merge(own).data
    if is_script(written) and (overrides.prompt or overrides.strategy):
        raise InputError("a script has its own prompts and order of work. Leave out --prompt and --strategy.")
    layers = list(own)
    if overrides.strategy:
        # The task's own settings stay, and are checked against the new kind.
        kind, strategy = {"kind": overrides.strategy}, written.get("strategy")
        if isinstance(strategy, dict):
            layers = [replace(layer, data=layer.data | {"strategy": strategy | kind}) for layer in layers]
        layers.append(Layer({"strategy": kind}, "--strategy", Path.cwd()))
    if overrides.agent and not value_at(written, "strategy", "agent"):
        layers.append(Layer({"agent": overrides.agent}, "--agent", Path.cwd()))
    if overrides.repo:
        layers.append(Layer({"workspace": {"repo": str(repo_folder(overrides.repo))}}, "--repo", Path.cwd()))
    if overrides.prompt:
        layers.append(_prompt_layer(overrides.prompt, named=bool(written.get("name"))))
    return layers
