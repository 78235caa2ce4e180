"""The primitives for numbers that a strategy follows: `poll` and `note_measurement`."""

from temporalio import workflow

from doggedly.core.checks.ratchet import mocked
from doggedly.model.events import Measured
from doggedly.model.payloads.requests import PollRequest
from doggedly.model.payloads.verdicts import Verdict
from doggedly.workflows.primitives.checkpoints import place, scope
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.runtime.kernel import current


async def poll(command: str, *, workspace: Workspace | None = None, timeout: float = 300) -> Verdict:
    """Like `check`, for a command that is run again and again: it leaves no event, and the lane is not reset for it."""
    kernel = current()
    workspace = workspace or scope().workspace or kernel.root
    if kernel.launch.mock:
        return mocked("poll", workspace.commit)
    with workspace.in_lane() as lane:
        request = PollRequest(site=kernel.site, lane=lane, commit=workspace.commit, command=command, timeout=timeout)
        return await kernel.call("poll", request, Verdict, "poll")


def note_measurement(
    metric: str, value: float | None, *, best: float | None, goal: str, attempt: int, commit: str
) -> None:
    """Adds a point to the report's plot. Attempt 0 is the start, and `best` is the value of the work that is kept."""
    current().emit(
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
