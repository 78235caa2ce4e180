"""The primitives that tell the run's views about goals. They decide nothing."""

from collections.abc import Iterable

from temporalio import workflow

from doggedly.model.events import AttemptRejected, GoalChanged, GoalsPlanned, PlannedGoal
from doggedly.model.goals import Goal, GoalStatus
from doggedly.rules.pursuit import Setback
from doggedly.workflows.kernel import current


def show_goals(goals: Iterable[Goal]) -> None:
    """Adds the goals that the run does not know yet. Give groups before their children."""
    kernel = current()
    new = [goal for goal in goals if goal.id not in kernel.saved.goals]
    if new:
        kernel.saved.goals |= {goal.id: ("pending", 0) for goal in new}
        planned = [PlannedGoal.model_validate(goal, from_attributes=True) for goal in new]
        kernel.emit(GoalsPlanned(at=workflow.now(), goals=planned))


def mark_goal(goal: str, status: GoalStatus, attempts: int | None = None) -> None:
    kernel = current()
    before = kernel.saved.goals[goal]
    after = kernel.saved.goals[goal] = status, before[1] if attempts is None else attempts
    if after != before:
        kernel.emit(GoalChanged(at=workflow.now(), goal=goal, status=status, attempts=after[1]))


def note_setback(goal: str, attempt: int, commit: str, setback: Setback) -> None:
    """Records a rejected attempt, for the report and for `failures.jsonl`."""
    current().emit(
        AttemptRejected(
            at=workflow.now(),
            goal=goal,
            attempt=attempt,
            commit=commit,
            reason=setback.reason,
            failures=setback.failures,
        )
    )
