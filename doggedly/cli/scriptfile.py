"""Makes the task that runs a script."""

from pathlib import Path
from typing import Any

from doggedly.client.bundling import collect, inspect_bundle
from doggedly.model.bundle import Bundle
from doggedly.model.task import Task
from doggedly.rules.task_check import parse_task
from doggedly.workflows.scripts.definition import Script, script_of

_TASK_KEYS = (
    "agent judge resources workspace environment permissions protected_paths hitl spin_detection summarizer tags"
)


def read_script(path: Path) -> tuple[Bundle, Script[Any]]:
    bundle = collect(path)
    return bundle, script_of(inspect_bundle(bundle), str(path))


def script_task(path: Path, bundle: Bundle, script: Script[Any], args: dict[str, Any]) -> Task:
    settings: dict[str, Any] = dict(script.settings)
    name = settings.get("name") or path.resolve().stem
    config = {"file": str(path), "bundle": bundle.model_dump(), "args": args}
    data = {key: settings[key] for key in _TASK_KEYS.split() if key in settings}
    data |= {"name": name, "prompt": script.description or name, "strategy": {"kind": "script", "config": config}}
    return parse_task(data)
