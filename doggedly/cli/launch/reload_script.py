"""Reads a script again when its run is resumed, so that one that failed can be fixed."""

import os

from doggedly.cli.common import say
from doggedly.client.sync_client import Run
from doggedly.core.tasks.parse import parse_task
from doggedly.core.tasks.walk import parts
from doggedly.loading.lookup import entry_of, locate
from doggedly.loading.scriptfile import reread
from doggedly.model.errors import InputError
from doggedly.model.task.scripts import ScriptConfig
from doggedly.model.task.spec import Task


def reload_script(run: Run, source: str | None, *, keep: bool) -> Task | None:
    """The task to resume with, or None for the one that it has."""
    if keep and source is not None:
        raise InputError("--keep-source reads no file. Leave out one of the two.")
    view = run.view(reconcile=True)
    if keep or view.status == "succeeded" or (source is None and view.strategy == ""):
        return None
    task = parse_task(run.task())
    if source is not None:
        path = locate(source)
        is_script = path.suffix == ".py" or (entry_of(path) or path).suffix == ".py"
        if not isinstance(task.strategy.config, ScriptConfig) or not is_script:
            raise InputError("a resumed run keeps its task, and only a script is read again. Leave out the file.")
        if not path.exists():
            raise InputError(f"{source}: no such file. Check the path")
        task.strategy.config.file = os.path.realpath(path)
    if not view.ended:
        if source is not None:
            raise InputError(f"an open run keeps its source. To end it first: doggedly stop {run.id}")
        if any(parts(task, ScriptConfig)):
            say("note: an open run keeps the source that it started with.", err=True)
        return None
    try:
        task, notes = reread(task) or (task, [])
    except InputError as error:
        raise InputError(f"{error}\nCorrect the script, or resume it as it was with --keep-source.") from None
    for note in notes:
        say(f"note: {note}", err=True)
    return task if notes or source else None
