"""The figure of a goal graph."""

from collections.abc import Mapping, Sequence

from doggedly.core.text import headline
from doggedly.model.events import PlannedGoal
from doggedly.model.task.goals import Goal, GoalStatus
from doggedly.views.drawing.figure import Arrow, Box, Figure, Shape, Tone

_TONES: dict[GoalStatus, Tone] = {"done": "good", "failed": "bad", "blocked": "bad", "in_progress": "active"}


def goal_figure(goals: Sequence[Goal | PlannedGoal], statuses: Mapping[str, GoalStatus]) -> Figure:
    """Draws a flat list, in which a group comes before its goals. An arrow leads to a goal that waits."""
    groups = {goal.parent_id for goal in goals}
    top = list[Box]()
    boxes = dict[str, Box]()
    for index, goal in enumerate(goals):
        status = statuses.get(goal.id)
        lines = [goal.id, headline(goal.name, 40) if goal.name != goal.id else ""]
        lines += [f"check {headline(goal.check, 40)}" if goal.check else "", (status or "").replace("_", " ")]
        shape: Shape = "group" if goal.id in groups else "work"
        box = boxes[goal.id] = Box(
            f"n{index}", list(filter(None, lines)), shape, _TONES.get(status or "pending", "plain"), node=goal.id
        )
        siblings = boxes[goal.parent_id].within if goal.parent_id in boxes else top
        siblings.append(box)
    arrows = [Arrow(boxes[id].id, boxes[goal.id].id) for goal in goals for id in goal.depends_on if id in boxes]
    return Figure(top, arrows)
