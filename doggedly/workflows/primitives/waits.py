"""The primitives that wait for time or for a message: `sleep`, `rest` and `receive`.

`rest` and `receive` let the run continue-as-new. The strategy is then called again with its last checkpoint, so keep
deadlines there as times of `now()`.
"""

from contextlib import nullcontext, suppress

from temporalio import workflow

from doggedly.core.calls import Duration, to_seconds
from doggedly.model.payloads.signals import Message
from doggedly.workflows.runtime.kernel import current

_SHORTEST_TIMER = 0.001


async def sleep(seconds: Duration, *, reason: str | None = None) -> None:
    """Waits on a durable timer. `reason` is shown in the run's status."""
    quiescence = current().quiescence
    with quiescence.idle(reason) if reason else nullcontext(), quiescence.busy():
        await workflow.sleep(to_seconds(seconds), summary=reason)


async def rest(seconds: float) -> None:
    """Waits, while messages stay in the inbox."""
    if seconds >= _SHORTEST_TIMER:
        await workflow.sleep(seconds)


async def receive(*names: str, timeout: float | None = None) -> Message | None:
    """Takes the oldest message of these names, or gives None after `timeout` seconds. Checkpoint it at once."""
    inbox = current().inbox
    deadline = None if timeout is None else workflow.time() + timeout
    while not inbox.has(names):
        left = None if deadline is None else deadline - workflow.time()
        if left is not None and left < _SHORTEST_TIMER:
            return None
        with suppress(TimeoutError):
            await workflow.wait_condition(lambda: inbox.has(names), timeout=left)
    return inbox.take_oldest(names)
