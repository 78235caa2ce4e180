"""Pins the source of a script or a machine in its task, and gives the task the settings that it states."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from doggedly.activities.agents.registry import load_agent
from doggedly.core.machines.definition import Machine, State, defines_machine, machine_of
from doggedly.core.machines.metadata import MachineMetadata
from doggedly.core.machines.verify import machines_in, require_sound
from doggedly.core.tasks.faults import Fault, InvalidInput, listing, quoted
from doggedly.core.tasks.flags import by_field, check_inputs
from doggedly.core.tasks.parse import add_checks, parse_task, task_data
from doggedly.core.tasks.walk import parts
from doggedly.loading.bundle import MAIN, as_input_error, collect, inspect_bundle
from doggedly.loading.taskfile import placed
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import DoggedlyError, InputError
from doggedly.model.task.bundle import Bundle
from doggedly.model.task.scripts import ScriptConfig
from doggedly.model.task.spec import RUN_SETTINGS, Task
from doggedly.workflows.scripts.definition import Script, script_of

_WHOLE = ("agent", "judge")
"""One agent's settings mean nothing to another, so these are never merged."""


def resolve_agent(spec: AgentSpec, folder: Path) -> AgentSpec:
    return load_agent(spec.type).resolve(spec, folder)


def definition(bundle: Bundle) -> Script[Any] | MachineMetadata:
    """The file's script, or its machine once that is verified."""
    module = inspect_bundle(bundle)
    with as_input_error():
        if defines_machine(module):
            require_sound(machine := machine_of(module, bundle.entry))
            _load_agents(machine)
            return MachineMetadata(machine)
        script = script_of(module, bundle.entry)
        script.arguments  # noqa: B018 (it raises for a wrong signature)
    return script


def _load_agents(machine: Machine) -> None:
    """A misspelt agent must not wait until its state is reached."""
    for node in (node for each in machines_in(machine) for node in each.states.values()):
        if isinstance(node, State) and node.agent:
            try:
                load_agent(AgentSpec.model_validate(node.agent).type)
            except DoggedlyError as error:
                raise InputError(f"{node.where}: {error}") from None


def script_task(path: Path) -> Task:
    """The task that runs a script's file or folder, with no arguments yet."""
    bundle = collect(path)
    config = {"file": os.path.realpath(path), "bundle": bundle.model_dump()}
    defined = definition(bundle)
    data = {"strategy": {"kind": "machine" if isinstance(defined, MachineMetadata) else "script", "config": config}}
    return parse_task(_under(data, _settings(defined, Path(os.path.realpath(path)))))


def with_scripts(task: Task, folder: Path, *, has_prompt: bool) -> Task:
    """A task file's task, with its scripts pinned. The file's own keys beat theirs."""
    found = list(parts(task, ScriptConfig))
    if not found:
        return task
    defaults = []
    for at, config in found:
        config.file = os.path.realpath(folder / os.path.expanduser(config.file))  # noqa: PTH111
        if config.output:
            config.output = os.path.realpath(folder / os.path.expanduser(config.output))  # noqa: PTH111
        key = "file"
        try:
            config.bundle = config.bundle or collect(Path(config.file))
            script = definition(config.bundle)
            defaults.append((at, _settings(script, Path(config.file))))
            key = "args"
            config.args = by_field(script.arguments, config.args)
            with as_input_error():
                check_inputs(script.arguments, config.args, partial=config is task.strategy.config)
        except InputError as error:
            raise InvalidInput([Fault((*at, key), str(error))]) from None
    data = task_data(task, every_type=False)
    if not has_prompt:
        del data["prompt"]
    for at, settings in defaults:
        if len(at) > 2:  # A stage's settings are not the whole task's, where it can hold them itself.
            stage: Any = data
            for step in at[:-1]:
                stage = stage[step]
            stage |= _under(stage, settings.pop("strategy", {}))
            if (agent := settings.pop("agent", None)) and "agent" not in data:
                stage.setdefault("agent", agent)
            del settings["name"], settings["prompt"]
        data = _under(data, settings)
    return parse_task(data)


def reread(task: Task) -> tuple[Task, list[str]] | None:
    """The task with its scripts as they are now, and what to tell the user. None if none has changed."""
    task, notes = task.model_copy(deep=True), []
    for _, config in parts(task, ScriptConfig):
        path = Path(config.file)
        if not (config.bundle and path.is_absolute() and path.exists()) or (new := collect(path)) == config.bundle:
            continue
        script = definition(new)
        before, after = _settings(definition(config.bundle), path), _settings(script, path)
        with as_input_error():
            check_inputs(script.arguments, config.args)
        config.bundle = new
        notes.append(f"{path} has changed, and the run carries on with its new source. --keep-source keeps the old.")
        for key in sorted({*before, *after} - {"name", "prompt"}):
            old, now = (parse_task({"prompt": "-", **_only(settings, key)}) for settings in (before, after))
            if before.get(key) == after.get(key):
                continue
            if key in _WHOLE and config is task.strategy.config and getattr(task, key) == getattr(old, key):
                setattr(task, key, getattr(now, key))
            else:
                shown = {"milestone_validators": "checks", "strategy": "output"}.get(key, key)
                notes.append(f"the run keeps the `{shown}` that it started with.")
    return (parse_task(task_data(task)), notes) if notes else None


def _only(settings: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {key: settings[key]} if key in _WHOLE and key in settings else {}


def _settings(script: Script[Any] | MachineMetadata, path: Path) -> dict[str, Any]:
    """A script's settings as the keys of a task, with every path made absolute."""
    file = path / MAIN if path.is_dir() else path
    given: dict[str, Any] = dict(script.settings)
    try:
        for key in ("name", "description", "when_to_use", "output", "phases"):
            texts = given.get(key, []) if key == "phases" else [given.get(key, "-")]
            if not all(isinstance(text, str) and text.strip() and "\0" not in text for text in texts):
                raise InvalidInput([Fault((key,), "needs text that is not empty")])
        name = given.get("name") or (file.parent.name if file.name == MAIN else file.stem)
        data = _plain({key: given[key] for key in RUN_SETTINGS if key in given})
        add_checks(data, data.pop("checks", []))
        task = parse_task(data | {"name": name, "prompt": script.description or name})
        settings = task_data(placed(task, lambda _: file.parent, resolve_agent), every_type=False)
    except InvalidInput as error:
        faults = [str(fault).replace("milestone_validators", "checks", 1) for fault in error.faults]
        whose = "the machine's" if isinstance(script, MachineMetadata) else "@script's"
        raise InputError(listing([f"{script.where}: {whose} {fault}" for fault in faults])) from None
    if "output" in given:
        output = os.path.realpath(os.path.expanduser(given["output"]))  # noqa: PTH111
        settings["strategy"] = {"config": {"output": output}}
    return settings


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    plain = {}
    for key, value in settings.items():
        try:
            plain[key] = json.loads(json.dumps(to_jsonable_python(value, exclude_none=True)))
        except (ValueError, RecursionError):
            raise InvalidInput([Fault((key,), f"must be plain data, as in a task file, not {quoted(value)}")]) from None
    return plain


def _under(own: dict[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**defaults, **own}
    for key in own.keys() & defaults.keys():
        if key not in _WHOLE and isinstance(own[key], dict) and isinstance(defaults[key], dict):
            merged[key] = _under(own[key], defaults[key])
    return merged
