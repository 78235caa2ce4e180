"""The primitives that tell the run's views about goals and their attempts."""

from collections.abc import Iterable

from temporalio import workflow

from doggedly.core.goals.attempts import Rejection
from doggedly.core.spin import plateau
from doggedly.model.events import AttemptRejected, GoalChanged, GoalsPlanned, PlannedGoal, ProgressNoted, SpinDetected
from doggedly.model.task.goals import Goal, GoalStatus
from doggedly.workflows.primitives.checkpoints import place, scope
from doggedly.workflows.runtime.kernel import current

_SCORES_KEPT = 100


def show_goals(goals: Iterable[Goal]) -> None:
    """Adds the goals that the run does not know yet. Give groups before their children."""
    kernel = current()
    new = [goal for goal in goals if goal.id not in kernel.saved.goals]
    if new and scope().shown:
        kernel.saved.goals |= {goal.id: ("pending", 0) for goal in new}
        if any(validator.type == "goal_graph" for validator in kernel.task.milestone_validators):
            kernel.saved.links |= {goal.id: (goal.parent_id, goal.depends_on) for goal in new}
        planned = [PlannedGoal.model_validate(goal, from_attributes=True) for goal in new]
        kernel.emit(GoalsPlanned(at=workflow.now(), goals=planned))


def mark_goal(goal: str, status: GoalStatus, attempts: int | None = None) -> None:
    if not scope().shown:
        return
    kernel = current()
    before = kernel.saved.goals[goal]
    after = kernel.saved.goals[goal] = status, before[1] if attempts is None else attempts
    if status == "done":
        kernel.saved.scores.pop(goal, None)
    if after != before:
        kernel.emit(GoalChanged(at=workflow.now(), goal=goal, status=status, attempts=after[1]))


def note_progress(text: str) -> None:
    """Adds a line to `progress.md`, which later sessions are shown."""
    current().emit(ProgressNoted(at=workflow.now(), text=text))


def note_setback(goal: str, attempt: int, commit: str, setback: Rejection, *, plateau: bool = True) -> None:
    """Records a rejected attempt, for the report and for `failures.jsonl`, and adds a score plateau to `setback`."""
    setback.needs_person &= "validator_paused" in current().task.hitl.triggers
    if plateau:
        _look_for_plateau(goal, setback)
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


def _look_for_plateau(goal: str, setback: Rejection) -> None:
    kernel = current()
    settings, scores = kernel.spin, kernel.saved.scores.setdefault(goal if scope().shown else f"{place()}/{goal}", [])
    scores.append({verdict.gate: verdict.score for verdict in setback.failures if verdict.score is not None})
    del scores[:-_SCORES_KEPT]
    if settings.enabled and (spin := plateau(scores, settings)):
        kernel.emit(SpinDetected(at=workflow.now(), goal=goal, spin=spin))
        setback.plateau = spin.seen
        if spin.hard:
            setback.on_spin = settings.on_spin
            scores.clear()
