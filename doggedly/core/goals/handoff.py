"""The handoff files: what sessions leave for each other, and what the runtime adds."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from doggedly.model.events import AttemptRejected
from doggedly.model.views.run import GoalView

GOALS = "goals.json"
SUMMARY = "summary.md"
FAILURES = "failures.jsonl"
LOGS = ("progress.md", "decisions.jsonl", FAILURES)
"""These grow. Any other file is replaced by its latest version."""
STANDARD = (*LOGS, SUMMARY, GOALS)
MAX_NOTE_CHARS = 100_000
"""What one session may add to one file."""
MAX_NOTES = 200
"""How many sessions' additions a file is laid out with. The store keeps them all."""

_ROOT = "g.root"


def file_names(listed: Iterable[str]) -> list[str]:
    return list(dict.fromkeys((*STANDARD, *listed)))


def addition(name: str, laid: str, found: str) -> str | None:
    """What a session added to a file. Rewriting or emptying a log takes nothing away from it."""
    if found == laid or name == GOALS:
        return None
    if name not in LOGS:
        return found
    old = Counter(_lines(laid.removesuffix("\n")) if laid else ())
    new = []
    for line in _lines(found):
        old[line] -= 1
        if old[line] < 0 and (line or not name.endswith(".jsonl")):
            new.append(line)
    added = "\n".join(new).rstrip()
    return f"{added}\n" if added else None


def _lines(text: str) -> list[str]:
    """Not `splitlines`, which also breaks at characters that a JSON string may hold."""
    return [line.rstrip() for line in text.split("\n")]


def failure_lines(event: AttemptRejected) -> str:
    line = {"ts": event.at.isoformat(), "goal": event.goal, "attempt": event.attempt, "outcome": event.reason}
    details = [
        {"check": v.gate, "command": v.command, "summary": v.summary, "output": v.output} for v in event.failures
    ]
    return "".join(json.dumps(line | {"commit": event.commit} | detail) + "\n" for detail in details or [{}])


def goals_file(goals: Sequence[GoalView]) -> str:
    """HorizonX's format, one goal a line."""
    children: dict[str, list[str]] = {}
    for goal in goals:
        if goal.id != _ROOT:
            children.setdefault(goal.parent_id or _ROOT, []).append(goal.id)
    root = (
        [] if any(goal.id == _ROOT for goal in goals) else [GoalView(id=_ROOT, name="The task", status="in_progress")]
    )
    nodes = (
        {
            "id": goal.id,
            "name": goal.name,
            "description": goal.description,
            "parent_id": None if goal.id == _ROOT else goal.parent_id or _ROOT,
            "children": children.get(goal.id, []),
            "depends_on": goal.depends_on,
            "check": goal.check,
            "status": goal.status,
            "attempts": goal.attempts,
        }
        for goal in (*root, *goals)
    )
    lines = ",\n".join(f"{json.dumps(node['id'])}: {json.dumps(node)}" for node in nodes)
    return f'{{"version": 1, "root": "{_ROOT}", "nodes": {{\n{lines}\n}}}}\n'
