"""Loads a task file, and reports its faults by line."""

import codecs
import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from doggedly.core.tasks.faults import Fault, InvalidInput, KeyPath, printable
from doggedly.core.tasks.layers import Data, Layer, Merged, merge, value_at
from doggedly.core.tasks.parse import is_foreign, parse_task
from doggedly.core.tasks.validate import read
from doggedly.core.tasks.walk import parts
from doggedly.loading.packages.registry import refuse_changed
from doggedly.loading.pin import pin_functions
from doggedly.loading.yaml_document import Document, Unreadable
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import InputError
from doggedly.model.task.goals import ID_PATTERN, MAX_ID_LENGTH
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import strategy_class

TASK_FILE = "task.yaml"
MAX_FILE_BYTES = 2_000_000


ResolveAgent = Callable[[AgentSpec, Path], AgentSpec]


def load_task(target: Path, *, resolve_agent: ResolveAgent | None = None) -> Task:
    """The task in a file, or in a folder's task.yaml, with no defaults from other files."""
    return assemble(merge([task_layer(target)]), resolve_agent)


def task_layer(target: Path) -> Layer:
    """The keys of a task file, not yet checked. A file with a prompt of its own also gives the run its name."""
    refuse_changed(target)
    file = target / TASK_FILE if os.path.isdir(target) else target  # noqa: PTH112 (pathlib's raises for a long name)
    document = read_document(file)
    if document.data is None:
        raise InputError(f"{file}:1: the file is empty. The least that a task needs is `prompt: What is to be done`")
    if is_foreign(document.data):
        command = f'doggedly run --prompt-file {shlex.quote(str(file))} --check "YOUR TEST COMMAND"'
        raise InputError(
            f"{file}:1: this is not a Doggedly task, which has keys such as `prompt: What is to be done`.\n"
            f"To have an agent carry it out: {command}"
        )
    data, folder = document.data, file.parent.resolve()
    name = folder.name if file.stem.casefold() == "task" else file.stem
    is_named = data.get("prompt") is not None or is_script(data)
    if is_named and data.get("id") is None and len(name) <= MAX_ID_LENGTH and re.fullmatch(ID_PATTERN, name):
        data = data | {"id": name}
    return Layer(data, str(file), folder, document.line)


def assemble(merged: Merged, resolve_agent: ResolveAgent | None) -> Task:
    """The task of the layers. Raises `InputError` with a `FILE:LINE: message` for each fault.

    `resolve_agent` gets an agent's settings and the folder of their file, and returns the settings to use.
    """
    try:
        task = parse_task(merged.data)
        for key in ("agent", "judge"):
            layers = [layer for layer in merged.layers if layer.data.get(key)]
            if resolve_agent and len(layers) > 1:
                setattr(task, key, _merged_agent(layers, key, resolve_agent))
        return placed(task, merged.folder, resolve_agent)
    except InvalidInput as error:
        raise InputError(merged.explain(error.faults)) from None


def _merged_agent(layers: Sequence[Layer], key: str, resolve_agent: ResolveAgent) -> AgentSpec:
    """Only the agent knows which of its settings are paths, so it resolves them after each layer."""
    spec = AgentSpec()
    for layer in layers:
        below = {key: spec.model_dump(exclude_unset=True)} if layer is not layers[0] else {}
        data = merge([replace(layer, data=below), replace(layer, data={key: layer.data[key]})]).data[key]
        try:
            spec = resolve_agent(read(AgentSpec, data)[0] or spec, layer.folder)
        except InputError as error:
            raise InputError(f"{layer.where((key,))}: {key}: {error}") from None
    return spec


def read_document(file: Path) -> Document:
    text = read_text(file, missing="Check the path, or write one with `doggedly init`")
    try:
        return Document(text)
    except Unreadable as error:
        raise InputError(f"{file}:{error.line}: {error}") from None


def read_text(file: Path, missing: str = "Check the path") -> str:
    try:
        with file.open("rb") as stream:
            return text_of(stream, str(file))
    except FileNotFoundError:
        raise InputError(f"{file}: no such file. {missing}") from None
    except OSError as error:
        raise InputError(f"{printable(file, 300)}: cannot be read: {error.strerror}") from None


def text_of(stream: BinaryIO, name: str) -> str:
    data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        fix = "Move long text into files of the repository, and name those"
        raise InputError(f"{name}:1: the file is larger than 2 MB. {fix}")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:2]:
        raise InputError(f"{name}:1: the file is UTF-16, or not text. Save it as UTF-8")
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: the file is not UTF-8. Save it as UTF-8") from None


def is_script(data: Data) -> bool:
    return strategy_class(value_at(data, "strategy", "kind")).is_script


def placed(task: Task, folder_of: Callable[[KeyPath], Path], resolve_agent: ResolveAgent | None) -> Task:
    """Fills in what follows from where the files are. `folder_of` gives the folder of the file that holds a key."""
    if task.workspace.repo is not None:
        task.workspace.repo = real_path(folder_of(("workspace", "repo")), task.workspace.repo)
    for mount in task.environment.mounts:
        folder = folder_of(("environment", "mounts"))
        mount.src = os.path.abspath(folder / os.path.expanduser(mount.src))  # noqa: PTH100, PTH111
    pin_functions(task, folder_of)
    for path, spec in parts(task, AgentSpec):
        try:
            for key, value in resolve_agent(spec, folder_of(path)) if resolve_agent else ():
                if value != getattr(spec, key):
                    setattr(spec, key, value)
        except InputError as error:
            raise InvalidInput([Fault(path, str(error))]) from None
    return task


def real_path(folder: Path, path: str) -> str:
    # Unlike pathlib's, these two do not raise for an unknown `~user` or a loop of links.
    return os.path.realpath(folder / os.path.expanduser(path))  # noqa: PTH111
