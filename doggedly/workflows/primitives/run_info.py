"""The primitives that tell a strategy about its run: the time, the id and the spend."""

from temporalio import workflow

from doggedly.core.goals.parallel import needs_one_lane
from doggedly.model.payloads.activities import QUESTION_CONTEXT
from doggedly.model.payloads.requests import QuestionContextRequest
from doggedly.model.task.limits import Spent
from doggedly.workflows.runtime import patches
from doggedly.workflows.runtime.kernel import current


def now() -> float:
    """Epoch seconds, the same on every replay."""
    return workflow.time()


def is_mock() -> bool:
    """Whether agents and commands are only imitated, so that nothing is worth waiting for."""
    return current().options.mock


def run_id() -> str:
    return workflow.info().workflow_id.partition("/")[0]


def must_show_work() -> bool:
    """Whether a goal is to be one commit that changes something. A mock agent's need not."""
    return not is_mock() and patches.demands_proof()


def has_judge() -> bool:
    return current().judge() is not None


async def spent() -> Spent:
    """What the whole run has used. Its seconds are those in which a session or a command ran."""
    kernel = current()
    request = QuestionContextRequest(origin=kernel.start.origin, head=kernel.acceptance.head)
    return (await kernel.activities.run(QUESTION_CONTEXT, request, "read the ledger")).spent


def room() -> int:
    """How many planned goals to work on at once, if the task does not say."""
    kernel = current()
    return 1 if is_mock() or needs_one_lane(kernel.task) else kernel.start.room


def rate_limits() -> int:
    """A count that rises whenever a session meets a rate limit."""
    count = current().halts.rate_limits
    return count if count and patches.narrows_at_rate_limits() else 0
