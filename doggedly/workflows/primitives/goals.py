"""The primitives that tell the run's views about goals, their attempts and their measurements."""

from collections.abc import Iterable

from temporalio import workflow

from doggedly.core.goals.attempts import Rejection
from doggedly.core.spin import plateau
from doggedly.model.events import AttemptRejected, Measured, ProgressNoted, SpinDetected
from doggedly.model.task.goals import Goal, GoalStatus
from doggedly.workflows.primitives.scope import place, scope
from doggedly.workflows.runtime.kernel import current


def show_goals(goals: Iterable[Goal]) -> None:
    """Adds the goals that the run does not know yet. Give groups before their children."""
    if scope().shown:
        current().goals.add(goals)


def mark_goal(goal: str, status: GoalStatus, attempts: int | None = None) -> None:
    if scope().shown:
        current().goals.mark(goal, status, attempts)


def note_progress(text: str) -> None:
    """Adds a line to `progress.md`, which later sessions are shown."""
    current().events.emit(ProgressNoted(at=workflow.now(), text=text))


def note_measurement(
    metric: str, value: float | None, *, best: float | None, goal: str, attempt: int, commit: str
) -> None:
    """Adds a point to the report's plot. Attempt 0 is the start, and `best` is the value of the work that is kept."""
    current().events.emit(
        Measured(
            at=workflow.now(),
            series=place(),
            metric=metric,
            value=value,
            best=best,
            goal=goal,
            attempt=attempt,
            commit=commit,
        )
    )


def reject_attempt(goal: str, attempt: int, commit: str, rejection: Rejection, *, plateau: bool = True) -> Rejection:
    """Records a rejected attempt, for the report and for `failures.jsonl`.

    Returns the rejection as the task's `hitl` and the goal's earlier scores change it, for the decision on a retry.
    """
    kernel = current()
    needs_person = rejection.needs_person and "validator_paused" in kernel.task.hitl.triggers
    rejection = rejection.model_copy(update={"needs_person": needs_person})
    if plateau:
        rejection = _with_plateau(goal, rejection)
    kernel.events.emit(
        AttemptRejected(
            at=workflow.now(),
            goal=goal,
            attempt=attempt,
            commit=commit,
            reason=rejection.reason,
            failures=rejection.failures,
        )
    )
    return rejection


def _with_plateau(goal: str, rejection: Rejection) -> Rejection:
    kernel = current()
    settings, name = kernel.spin, goal if scope().shown else f"{place()}/{goal}"
    latest = {verdict.gate: verdict.score for verdict in rejection.failures if verdict.score is not None}
    scores = kernel.goals.add_scores(name, latest)
    if not (settings.enabled and (spin := plateau(scores, settings))):
        return rejection
    kernel.events.emit(SpinDetected(at=workflow.now(), goal=goal, spin=spin))
    if spin.hard:
        kernel.goals.forget_scores(name)
    on_spin = settings.on_spin if spin.hard else rejection.on_spin
    return rejection.model_copy(update={"plateau": spin.seen, "on_spin": on_spin})
