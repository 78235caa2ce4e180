"""The figure of a run, with where the run stands in it."""

from collections import Counter
from itertools import pairwise
from typing import Literal

from doggedly.core.text import counted, one_line
from doggedly.model.base import StoredModel
from doggedly.model.views.run import RunView
from doggedly.model.views.timeline import Timeline
from doggedly.views.drawing.figure import Arrow, Box, Figure, every
from doggedly.views.drawing.goals import goal_figure
from doggedly.views.projections.timeline import has_failed

GraphKind = Literal["goals", "states", "phases"]
Status = Literal["pending", "visited", "active", "waiting", "done", "failed", "skipped"]
_OF_GOALS: dict[str, Status] = {"in_progress": "active", "done": "done", "failed": "failed", "skipped": "skipped"}
_OF_RUNS: dict[str, Status] = {"running": "active", "waiting": "waiting", "paused": "waiting", "succeeded": "done"}


class NodeStatus(StoredModel):
    title: str
    about: str = ""
    note: str = ""
    status: Status = "pending"


def run_figure(
    view: RunView, timeline: Timeline, machine: Figure | None
) -> tuple[GraphKind, Figure, dict[str, NodeStatus]]:
    """The run's figure, with the status of each box by its `node`."""
    visits = Counter(visit.node for visit in timeline.visits)
    if machine and (view.strategy == "machine" or not view.goals):
        return "states", machine, _states(view, machine, visits)
    if view.goals:
        return "goals", goal_figure(view.goals, {}), _goals(view)
    phases = _phases(view, timeline, visits)
    boxes = [Box(f"n{index}", [name], "work", node=name) for index, name in enumerate(phases)]
    return "phases", Figure(boxes, [Arrow(one.id, other.id) for one, other in pairwise(boxes)]), phases


def _goals(view: RunView) -> dict[str, NodeStatus]:
    asked = {question.goal for question in view.questions}
    found = {}
    for goal in view.goals:
        status = "waiting" if goal.id in asked else _OF_GOALS.get(goal.status, "pending")
        note = counted(goal.attempts, "attempt") if goal.attempts > 1 else ""
        if goal.status == "blocked":
            note = "blocked"
        title = one_line(goal.name or goal.id, 80)
        about = goal.id if title != goal.id else one_line(goal.description, 80)
        found[goal.id] = NodeStatus(title=title, about=about, note=note, status=status)
    return found


def _states(view: RunView, machine: Figure, visits: Counter[str]) -> dict[str, NodeStatus]:
    found = {}
    for box in (box for box in every(machine.boxes) if box.node):
        status: Status = "visited" if visits[box.node] else "pending"
        if f"{view.state}.".startswith(f"{box.node}."):
            status = _OF_RUNS.get(view.status, "failed")
        note = counted(visits[box.node], "visit") if visits[box.node] > 1 else ""
        found[box.node] = NodeStatus(title=box.lines[0], about=", ".join(box.lines[1:]), note=note, status=status)
    return found


def _phases(view: RunView, timeline: Timeline, visits: Counter[str]) -> dict[str, NodeStatus]:
    """The status of each phase. A call may name a phase that the script never enters."""
    running = Counter(visit.node for visit in timeline.visits if visit.open)
    # A call's later sessions have the id of its first with a suffix, and the last one says how it went.
    calls = {visit.sessions[0].partition(".")[0]: visit for visit in timeline.visits if visit.kind == "call"}
    made = Counter(visit.node for visit in calls.values())
    failed = Counter(visit.node for visit in calls.values() if has_failed(visit.outcome))
    found = {}
    passed = view.phases[: view.phases.index(view.phase)] if view.phase in view.phases else []
    for name in dict.fromkeys([*view.phases, *filter(None, visits)]):
        status: Status = "done" if visits[name] or name in passed else "pending"
        if running[name] or name == view.phase:
            status = _OF_RUNS.get(view.status, "failed")
        if failed[name] and failed[name] == made[name]:
            status = "failed"
        note = ", ".join(f"{n} {word}" for n, word in [(running[name], "running"), (failed[name], "failed")] if n)
        about = counted(made[name] or visits[name], "call") if visits[name] else ""
        found[name] = NodeStatus(title=name, about=about, note=note, status=status)
    return found
