"""Patches a stored task for a fork."""

from collections.abc import Mapping
from typing import Any

from doggedly.core.tasks.faults import Fault, InvalidInput
from doggedly.core.tasks.normalize import MAX_NESTING, TOO_DEEP
from doggedly.core.tasks.validate import read
from doggedly.model.errors import InputError
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import StrategyBase

_STRATEGY_KEYS = {"kind", "config", *StrategyBase.model_fields}
_TAGS = {"strategy": "kind", "agent": "type", "judge": "type"}


def mutated(task: Mapping[str, Any], mutation: Mapping[str, Any]) -> dict[str, Any]:
    """Applies a JSON merge patch, or a whole strategy block. `parse_task` has yet to judge the result."""
    if not isinstance(mutation, Mapping):
        raise InputError('a mutation is a JSON object, such as {"agent": {"model": "opus"}}.')
    if mutation.keys() & {"kind", "config"} and mutation.keys() <= _STRATEGY_KEYS:
        data = {**task, "strategy": dict(mutation)}
    else:
        # The settings of one kind of strategy or agent mean nothing to another.
        kept = {key: value for key, value in task.items() if not _is_replaced(key, value, mutation.get(key))}
        data = _patched(kept, mutation, 0)
    if "goals" not in mutation and "strategy" in data:
        probe, _ = read(Task, {"prompt": "-", "strategy": data["strategy"]}, stand_ins={})
        if probe and not probe.strategy.takes_goals:
            data.pop("goals", None)
    return data


def _is_replaced(key: str, old: Any, new: Any) -> bool:
    tag = _TAGS.get(key)
    return isinstance(old, dict) and isinstance(new, Mapping) and new.get(tag, old.get(tag)) != old.get(tag)


def _patched(value: Any, patch: Any, depth: int) -> Any:
    if not isinstance(patch, Mapping):
        return patch
    if depth > MAX_NESTING:
        raise InvalidInput([Fault((), f"the mutation is {TOO_DEEP}")])
    result = dict(value) if isinstance(value, dict) else {}
    for key, part in patch.items():
        if part is None:
            result.pop(key, None)
        else:
            result[key] = _patched(result.get(key), part, depth + 1)
    return result
