"""Saves what a run was started with under a name."""

import io
import posixpath
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from doggedly.core.tasks.parse import task_data
from doggedly.loading.bundle import MAIN
from doggedly.loading.lookup import Named, all_named, places
from doggedly.loading.taskfile import TASK_FILE
from doggedly.model.errors import InputError
from doggedly.model.task.spec import Task
from doggedly.workspace import files


def save(task: Task, name: str, place: str, *, replace: bool) -> Path:
    """Returns the new file or folder."""
    old: list[Named] = [each for each in all_named() if (each.place, each.name.casefold()) == (place, name.casefold())]
    if old and not replace:
        raise InputError(f"{old[0].path} exists already. Give another NAME, or replace it with --force.")
    texts, folder = _files(task, name), places()[place]
    path = folder / next(iter(texts)).partition("/")[0]
    if path.exists() and not old:
        raise InputError(f"{path} is in the way. Move it, or give another NAME.")
    try:
        draft = files.scratch(folder)
        for file, text in texts.items():
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            (draft / file).write_text(text, encoding="utf-8")
        for each in old:
            files.remove(each.path)
        (draft / path.name).rename(path)
        draft.rmdir()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None
    return path


def _files(task: Task, name: str) -> dict[str, str]:
    if not task.strategy.script or not (bundle := task.strategy.script.bundle):
        data = task_data(task)
        data.get("workspace", {}).pop("repo", None)
        return {f"{name}.yaml": _yaml(data)}
    if len(bundle.files) == 1:
        return {f"{name}.py": bundle.files[bundle.entry]}
    texts = dict(bundle.files)
    if bundle.entry != MAIN:
        if TASK_FILE in texts:
            raise InputError(f"the script has an asset called {TASK_FILE}, which would run in its place. Rename that.")
        folder, file = posixpath.split(bundle.entry)
        texts[TASK_FILE] = _yaml(
            {"strategy": {"kind": task.strategy.kind, "config": {"file": folder if file == MAIN else bundle.entry}}}
        )
    return {f"{name}/{file}": text for file, text in texts.items()}


def _yaml(data: Any) -> str:
    stream = io.StringIO()
    YAML().dump(data, stream)
    return stream.getvalue()
