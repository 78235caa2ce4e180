"""Loads a task file, and reports its faults by line."""

import codecs
import os
import re
from collections.abc import Callable
from pathlib import Path

from doggedly.client.document import Document, Unreadable
from doggedly.client.functions import pin_functions
from doggedly.client.packages import refuse_changed
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import InputError
from doggedly.model.goals import ID_PATTERN, MAX_ID_LENGTH
from doggedly.model.task import Task
from doggedly.rules.faults import Fault, Faulty, listing
from doggedly.rules.parts import parts
from doggedly.rules.task_check import parse_task

TASK_FILE = "task.yaml"
MAX_FILE_BYTES = 2_000_000


ResolveAgent = Callable[[AgentSpec, Path], AgentSpec]


def load_task(
    target: Path, *, resolve_agent: ResolveAgent | None = None, with_scripts: Callable[..., Task] | None = None
) -> Task:
    """The task in a file, or in a folder's task.yaml. Raises `InputError` with a `FILE:LINE: message` for each fault.

    `resolve_agent` gets the agent's or the judge's settings and the file's folder, and returns the settings to use.
    `with_scripts` gets the task and that folder, and returns the task with its scripts pinned.
    """
    refuse_changed(target)
    try:
        file = target / TASK_FILE if target.is_dir() else target
        document = Document(_text(file))
    except FileNotFoundError as error:
        raise InputError(f"{error.filename}: no such file. Check the path, or write one with `doggedly init`") from None
    except OSError as error:
        raise InputError(f"{target}: cannot be read: {error.strerror}") from None
    except Unreadable as error:
        raise InputError(f"{file}:{error.line}: {error}") from None
    if document.data is None:
        raise InputError(f"{file}:1: the file is empty. The least that a task needs is `prompt: What is to be done`")
    try:
        lacks_prompt = with_scripts is not None and _is_script(document.data) and "prompt" not in document.data
        task = parse_task({**document.data, "prompt": "-"} if lacks_prompt else document.data)
        folder = file.parent.resolve()
        name = folder.name if file.stem.casefold() == "task" else file.stem
        if task.id is None and len(name) <= MAX_ID_LENGTH and re.fullmatch(ID_PATTERN, name):
            task.id = name
        task = placed(task, folder, resolve_agent)
        return with_scripts(task, folder, has_prompt=not lacks_prompt) if with_scripts else task
    except Faulty as error:
        lines = sorted(((document.line(fault.path), fault) for fault in error.faults), key=lambda pair: pair[0])
        raise InputError(listing([f"{file}:{line}: {fault}" for line, fault in lines])) from None


def _is_script(data: object) -> bool:
    return (
        isinstance(data, dict)
        and isinstance(strategy := data.get("strategy"), dict)
        and strategy.get("kind") in ("script", "machine")
    )


def _text(file: Path) -> str:
    with file.open("rb") as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Unreadable(1, "the file is larger than 2 MB. Move long text into files of the repository, and name those")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:2]:
        raise Unreadable(1, "the file is UTF-16, or not text. Save it as UTF-8")
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Unreadable(data.count(b"\n", 0, error.start) + 1, "the file is not UTF-8. Save it as UTF-8") from None


def placed(task: Task, folder: Path, resolve_agent: ResolveAgent | None) -> Task:
    """Fills in what follows from where the file is."""
    if task.workspace.repo is not None:
        # Unlike pathlib's, these two do not raise for an unknown `~user` or a loop of links.
        task.workspace.repo = os.path.realpath(folder / os.path.expanduser(task.workspace.repo))  # noqa: PTH111
    for mount in task.environment.mounts:
        mount.src = os.path.abspath(folder / os.path.expanduser(mount.src))  # noqa: PTH100, PTH111
    pin_functions(task, folder)
    for path, spec in parts(task, AgentSpec):
        try:
            for key, value in resolve_agent(spec, folder) if resolve_agent else ():
                if value != getattr(spec, key):
                    setattr(spec, key, value)
        except InputError as error:
            raise Faulty([Fault(path, str(error))]) from None
    return task
