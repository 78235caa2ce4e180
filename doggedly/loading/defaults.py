"""Finds and reads the two files of defaults: the user's config.yaml and the repository's doggedly.yaml."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from doggedly.core.tasks.faults import Fault, InvalidInput
from doggedly.core.tasks.layers import Data, Layer, merge, value_at, without
from doggedly.core.tasks.repository_defaults import keeps, restrict
from doggedly.core.tasks.validate import read_partial
from doggedly.loading.taskfile import read_document, real_path
from doggedly.model.errors import InputError
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import strategy_class
from doggedly.workspace.start import working_folder

REPOSITORY_FILE = "doggedly.yaml"
_REPOSITORY_NAMES = (REPOSITORY_FILE, "doggedly.yml")
_USER_NAMES = ("config.yaml", "config.yml")


def user_file() -> Path:
    """The path of the user's config.yaml, which may not exist."""
    base = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    folder = (base if base.is_absolute() else Path.home() / ".config") / "doggedly"
    return _find(folder, _USER_NAMES) or folder / _USER_NAMES[0]


def repository_file(folder: Path) -> Path | None:
    """The nearest doggedly.yaml, from `folder` up to the top of its repository. A plain folder is its own top."""
    if not folder.is_dir():
        return None
    found = next((file for each in (folder, *folder.parents) if (file := _find(each, _REPOSITORY_NAMES))), None)
    return found if found and (found.parent == folder or found.is_relative_to(_top(folder))) else None


def is_repository_file(path: Path) -> bool:
    return path.name.casefold() in _REPOSITORY_NAMES


def defaults_layer(file: Path) -> Layer:
    """A file of defaults, with each key checked by itself."""
    if not file.is_file():
        raise InputError(f"{file} is not a file, or is a broken link. Repair it or remove it.")
    document = read_document(file)
    layer = Layer({} if document.data is None else document.data, str(file), file.parent.resolve(), document.line)
    if not isinstance(layer.data, dict):
        raise InputError(f"{file}:1: defaults are a mapping of a task's keys, such as `agent: claude_code`")
    try:
        data, faults = read_partial(Task, layer.data)
    except InvalidInput as error:
        data, faults = {}, error.faults
    if faults := [*faults, *_task_only(data)]:
        raise InputError(merge([layer]).explain(faults))
    # Reading fills in `sequential`, which must not replace the kind of a lower layer.
    has_kind = isinstance(strategy := layer.data.get("strategy"), str) or value_at(strategy, "kind")
    return replace(layer, data=data if has_kind else without(data, "strategy", "kind"))


def repository_layer(file: Path, user: Data, task: Data) -> tuple[Layer, list[str]]:
    """What the repository's file may set, and a warning for each key that is left out."""
    layer = defaults_layer(file)
    if faults := [*_outside_functions(layer), *_hidden_folders(layer, user, task)]:
        raise InputError(merge([layer]).explain(faults))
    data, left_out = restrict(layer.data, user, task)
    fix = f"If you want it, put it in your task or in {user_file()}"
    warnings = [
        f"{layer.where(fault.path)}: {Fault(fault.path, f'left out, as {fault.message}. {fix}')}" for fault in left_out
    ]
    return replace(layer, data=data, keeps=keeps), warnings


def _task_only(data: Data) -> Iterator[Fault]:
    for key in ("prompt", "goals"):
        if key in data:
            yield Fault((key,), "belongs to one task, and this file holds the defaults of all. Move it to a task file")
    if has_scripts(data):
        yield Fault(("strategy",), "a script or a machine cannot be a default. Name it: doggedly run FILE")


def has_scripts(data: object) -> bool:
    """Whether a task's strategy is a script or a machine, or has one as a stage or a step."""
    waiting = [value_at(data, "strategy")]
    while waiting:
        part = waiting.pop()
        if strategy_class(value_at(part, "kind")).is_script:
            return True
        if isinstance(part, dict):
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part
    return False


def _outside_functions(layer: Layer) -> Iterator[Fault]:
    """The faults for functions outside the repository.

    A function's file is copied into the lane, and finding a module imports its package.
    """
    for index, validator in enumerate(layer.data.get("milestone_validators", [])):
        if value_at(validator, "config", "function") and "source" not in validator["config"]:
            place = validator["config"]["function"].rpartition(":")[0]
            if not (place.endswith(".py") and Path(real_path(layer.folder, place)).is_relative_to(_top(layer.folder))):
                path = ("milestone_validators", index, "config", "function")
                yield Fault(path, "must name a file of this repository, as in `checks.py:function`")


def _hidden_folders(layer: Layer, user: Data, task: Data) -> Iterator[Fault]:
    """The faults for `hidden_files` that a repository may not name.

    The repository's own command reads that folder, so it must not bring the user's other files into a lane.
    """
    contained = any(value_at(own, "environment", "type") not in (None, "local") for own in (user, task))
    for index, validator in enumerate(layer.data.get("milestone_validators", [])):
        if place := value_at(validator, "config", "hidden_files"):
            path, fix = ("milestone_validators", index, "config", "hidden_files"), "Put this validator in your task"
            if not Path(real_path(layer.folder, place.strip())).is_relative_to(_top(layer.folder)):
                yield Fault(path, f"a repository cannot name a folder outside of itself. {fix}")
            elif contained:
                yield Fault(path, f"a repository cannot bring your untracked files into the container. {fix}")


def _find(folder: Path, names: tuple[str, ...]) -> Path | None:
    """The file of one of these names in any letter case, so that macOS and Linux find the same defaults."""
    try:
        found = sorted(path for path in folder.iterdir() if path.name.casefold() in names)
    except PermissionError:
        found = [folder / name for name in names if os.path.lexists(folder / name)]
    except OSError:
        return None
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def _top(folder: Path) -> Path:
    return working_folder(folder, None, os.environ)[0]
