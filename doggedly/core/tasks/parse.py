"""Parses plain data into a task that can run, and dumps a task as plain data."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel

from doggedly.core.goals.validate import flatten, graph_faults
from doggedly.core.tasks.faults import Fault, InvalidInput, KeyPath, nearest, quoted
from doggedly.core.tasks.json_schema import schema_reader
from doggedly.core.tasks.validate import read, size_faults
from doggedly.core.tasks.walk import parts
from doggedly.model.agents import AgentSpec
from doggedly.model.task.environment import Environment
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import StrategyBase
from doggedly.model.task.validators import PROTECTED

_TAGS = ("kind", "type")
_LABELS = ("id", "name", "description", "tags")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def parse_task(data: Any) -> Task:
    """The task, or an `InputError` that lists every fault by its key path."""
    if not isinstance(data, dict):
        raise InvalidInput([Fault((), "a task is a mapping of keys. The least is `prompt: What is to be done`")])
    task, faults = read(Task, data, stand_ins={"prompt": "-"})
    if task is not None:
        faults += size_faults(task) or [
            *_goal_faults(task),
            *_strategy_faults(task),
            *_validator_faults(task),
            *_judge_faults(task),
            *_path_faults(task),
            *_variable_faults(task),
        ]
    if task is None or faults:
        raise InvalidInput(faults)
    return task


def is_foreign(data: Any) -> bool:
    """Whether a file is something else than a task with faults, such as another tool's plan."""
    if not isinstance(data, dict):
        return True
    keys = list(data)[:100]
    ours = [found for key in keys if (found := nearest(key, Task.model_fields, cutoff=0.8))]
    misplaced = [key for key in keys if key not in Task.model_fields and key in schema_reader(Task).homes]
    others = len(keys) - len(ours) - len(misplaced)
    return "prompt" not in ours and others > len([key for key in ours if key not in _LABELS])


def can_be_verified(task: Task) -> bool:
    """Whether the user wrote a gate that vouches, or a check. A planner's checks do not count."""
    gates = any(validator.vouches and validator.runs != "on_demand" for validator in task.milestone_validators)
    return gates or any(entry.goal.check for entry in flatten(task.goals or []))


def _goal_faults(task: Task) -> Iterator[Fault]:
    if task.goals and not task.strategy.takes_goals:
        yield Fault(("goals",), f"`kind: {task.strategy.kind}` takes no goals. Remove them, or use `kind: sequential`")
    for fault in graph_faults(task.goals or []):
        yield fault.under("goals")


def _strategy_faults(task: Task) -> Iterator[Fault]:
    has_judge = task.judging_agent is not None
    has_scoring_gate = any(
        gate.runs in (None, "after_every_session") and gate.weight for gate in task.milestone_validators
    )
    for at, strategy in parts(task, StrategyBase):
        for keys, message in strategy.faults(has_judge=has_judge, has_scoring_gate=has_scoring_gate):
            yield Fault((*at, *keys), message)


def _validator_faults(task: Task) -> Iterator[Fault]:
    seen = set()
    for index, validator in enumerate(task.milestone_validators):
        if validator.id in seen:
            message = f"duplicate validator id `{validator.id}`. Give each validator its own"
            yield Fault(("milestone_validators", index, "id"), message)
        if validator.id == PROTECTED:
            yield Fault(("milestone_validators", index, "id"), f"`{PROTECTED}` is a built-in gate. Choose another id")
        seen.add(validator.id)


def _judge_faults(task: Task) -> Iterator[Fault]:
    if task.judging_agent:
        return
    places: list[KeyPath] = [
        ("milestone_validators", index, "type")
        for index, validator in enumerate(task.milestone_validators)
        if validator.needs_judge
    ]
    if task.spin_detection.enabled and task.spin_detection.semantic_layer_enabled:
        places.append(("spin_detection", "semantic_layer_enabled"))
    if task.summarizer.enabled and task.summarizer.model:
        places.append(("summarizer", "model"))
    for at, strategy in parts(task, StrategyBase):
        places += [(*at, *keys) for keys in strategy.keys_needing_judge()]
    for place in places:
        yield Fault(place, "needs a judge, and a `custom` agent is none by default. Add one: `judge: claude_code`")


def _path_faults(task: Task) -> Iterator[Fault]:
    patterns: dict[KeyPath, list[str]] = {("protected_paths",): task.protected_paths}
    patterns["workspace", "large_files"] = task.workspace.large_files
    for at, strategy in parts(task, StrategyBase):
        patterns |= {(*at, *keys): names for keys, names in strategy.path_patterns().items()}
    lists: dict[KeyPath, list[str]] = {
        ("workspace", "copy"): task.workspace.copy_in,
        ("workspace", "keep"): task.workspace.keep,
        ("handoff_files",): task.handoff_files,
        **patterns,
    }
    for place, names in lists.items():
        for index, name in enumerate(names):
            if problem := _path_problem(name):
                yield Fault((*place, index), f"{quoted(name)} {problem}")
    for place, names in patterns.items():
        verb = "protect" if place == ("protected_paths",) else "allow"
        for index, name in enumerate(names):
            if name.startswith("!") or "\\" in name or re.search(r"\{.*,.*\}", name):
                message = "`!`, `{a,b}` and `\\` have no meaning here. List each path, with `/`"
                yield Fault((*place, index), f"{quoted(name)} would {verb} nothing: {message}")


def _path_problem(name: str) -> str | None:
    path = PurePosixPath(name)
    if path.is_absolute() or name.startswith("~/") or ".." in path.parts:
        return "may lead out of the repository. Give a path from its root, without `..`"
    if ".git" in (part.casefold() for part in path.parts):
        return "is git's own data. Remove it"
    if not path.parts:
        return "is the whole repository. Name a file or folder in it"
    return None


def _variable_faults(task: Task) -> Iterator[Fault]:
    for name, value in task.environment.env.items():
        path = ("environment", "env", name)
        if not _VARIABLE.fullmatch(name):
            yield Fault(path, "is not a variable's name. Use letters, digits and `_`, and no digit first")
        if "\0" in value:
            yield Fault(path, "has a NUL character, which no variable can hold. Remove it")


def task_data(task: Task, *, every_type: bool = True) -> dict[str, Any]:
    """The task as plain JSON, without the defaults that nobody wrote.

    Without `every_type`, the `type` of an agent or an environment is such a default too, so a lower layer can set it.
    """
    data: dict[str, Any] = _written(task, task.model_dump(mode="json", warnings=False), every_type)
    return data


def _written(value: Any, dumped: Any, every_type: bool) -> Any:
    """Unlike `exclude_unset`, keeps the tags of unions, and what code changed in place after building the task."""
    if isinstance(value, list):
        return [_written(part, plain, every_type) for part, plain in zip(value, dumped, strict=True)]
    if not isinstance(value, BaseModel):
        return dumped
    kept = {}
    for name, field in type(value).model_fields.items():
        key, part = field.alias or name, getattr(value, name)
        is_tag = name in _TAGS and (every_type or not isinstance(value, AgentSpec | Environment))
        if name in value.model_fields_set or is_tag or part != field.get_default(call_default_factory=True):
            kept[key] = _written(part, dumped[key], every_type)
    return kept | {key: dumped[key] for key in value.model_extra or ()}


def add_checks(data: dict[str, Any], checks: Sequence[Any]) -> None:
    """A command becomes a gate. Anything else is a validator already. Either gets an id if it has none."""
    for check in checks:
        gates = data.setdefault("milestone_validators", [])
        taken = [gate.get("id") for gate in (*gates, *checks) if isinstance(gate, dict)]
        name = next(name for name in ("check" if n == 1 else f"check-{n}" for n in count(1)) if name not in taken)
        if isinstance(check, str):
            check = {"type": "test_suite", "config": {"command": check, "exit_code_fallback": True}}
        gates.append({"id": name, **check} if isinstance(check, dict) else check)
