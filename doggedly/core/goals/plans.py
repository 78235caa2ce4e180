"""Reads what a planner submitted, or wrote to goals.json."""

from typing import Any

from doggedly.core.goals.validate import graph_faults
from doggedly.core.tasks.faults import Fault, InvalidInput, KeyPath, quoted
from doggedly.core.tasks.validate import read, size_faults
from doggedly.model.task.goals import Goal, Plan

# Progress belongs to the runtime: a planner that marks a goal as done has not done it.
_PROGRESS = {"status", "attempts", "progress_pct", "version", "notes", "last_updated_at", "last_updated_by_session"}


def read_plan(value: Any) -> list[Goal]:
    """The goals of `{"goals": [...]}` or of HorizonX's `{"version", "root", "nodes"}`, or an `InputError`."""
    if not isinstance(value, dict) or not value.keys() & {"goals", "nodes"}:
        raise InvalidInput([Fault((), 'a plan has the form {"goals": [{"id": "g.first", "description": "..."}]}')])
    if "goals" in value:
        return _checked(value)
    nodes = value["nodes"]
    if not isinstance(nodes, dict) or not all(isinstance(node, dict) for node in nodes.values()):
        raise InvalidInput([Fault(("nodes",), "must map each goal's id to an object")])
    goals, faults = _flat_goals(nodes)
    try:
        plan = _checked({"goals": goals})
    except InvalidInput as error:
        ids = list(nodes)
        faults += [Fault(_in_nodes(fault.path, ids), fault.message) for fault in error.faults]
    if faults:
        raise InvalidInput(faults)
    return plan


def _checked(value: Any) -> list[Goal]:
    plan, faults = read(Plan, value)
    if plan is not None:
        faults += size_faults(plan) or [fault.under("goals") for fault in graph_faults(plan.goals)]
    if plan is None or faults:
        raise InvalidInput(faults)
    return plan.goals


def _flat_goals(nodes: dict[str, dict[str, Any]]) -> tuple[list[dict[str, Any]], list[Fault]]:
    """A node's place is given by its own `parent_id`, by its parent's `children`, or by both."""
    goals = {
        id: {"id": id, **{key: item for key, item in node.items() if key not in _PROGRESS and key != "children"}}
        for id, node in nodes.items()
    }
    faults = []
    for id, node in nodes.items():
        if goals[id]["id"] != id:
            faults.append(Fault(("nodes", id, "id"), f"differs from the node's key. Write {quoted(id)}"))
        path, children = ("nodes", id, "children"), node.get("children") or []
        if not isinstance(children, list) or not all(isinstance(child, str) for child in children):
            faults.append(Fault(path, "must be a list of ids"))
            continue
        for child in children:
            if child not in goals:
                faults.append(Fault(path, f"unknown goal {quoted(child)}. Add that node, or correct the id"))
            elif goals[child].get("parent_id") not in (None, id):
                faults.append(Fault(path, f"{quoted(child)} has another parent. Put each goal in one group"))
            else:
                goals[child]["parent_id"] = id
    return list(goals.values()), faults


def _in_nodes(path: KeyPath, ids: list[str]) -> KeyPath:
    match path:
        case ("goals", int(index), *rest):
            return ("nodes", ids[index], *rest)
    return ("nodes",)
