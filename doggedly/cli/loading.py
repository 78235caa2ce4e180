"""Turns a command's TARGET into a task."""

from pathlib import Path

from doggedly.activities.agents.registry import load_agent
from doggedly.client.taskfile import load_task
from doggedly.model.task import Task


def load(target: str) -> Task:
    """The task, with the settings of its agent and its judge checked by those agents."""
    path = Path(target)
    if path.suffix.casefold() == ".py":
        from doggedly.cli.scriptfile import read_script, script_task

        return script_task(path, *read_script(path), {})
    return load_task(path, resolve_agent=lambda spec, folder: load_agent(spec.type).resolve(spec, folder))
