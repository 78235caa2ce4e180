"""Follows a reset in Temporal, which takes the workflow back in its history while the store stays where it was.

Finished sessions and commands are then found in the store by name, and `Questions` holds the answers that Temporal
sends again until they are asked for.
"""

from temporalio import workflow

from doggedly.model.events import GoalChanged, QuestionAsked, RunStarted, StatusChanged
from doggedly.model.views.run import LiveStatus
from doggedly.workflows.runtime.kernel import Kernel

_NOTICE = "The run was reset in Temporal. It goes on from an earlier step, and reuses finished sessions and answers."


def restate(kernel: Kernel, started: RunStarted, live: LiveStatus) -> None:
    """Emits the workflow's state anew, as the run's view may show an end, or questions that are no longer open."""
    now = workflow.now()
    kernel.events.emit(started)
    kernel.events.log(_NOTICE, "warning")
    for goal in live.goals:
        kernel.events.emit(GoalChanged(at=now, goal=goal.id, status=goal.status, attempts=goal.attempts))
    for question in live.questions:
        kernel.events.emit(QuestionAsked(at=now, question=question))
    if live.status in ("waiting", "paused"):
        kernel.events.emit(StatusChanged(at=now, status=live.status, reason=live.reason))
