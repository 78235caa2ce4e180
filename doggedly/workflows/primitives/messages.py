"""The primitives that wait for the outside world: `receive` and `rest`.

Unlike `sleep`, they let the run continue-as-new. The strategy is then called again with its last checkpoint, so keep
deadlines there as times of `now()`.
"""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from temporalio import workflow

from doggedly.model.events import MessageArrived
from doggedly.model.payloads.signals import MAX_MESSAGES, TRIGGER, Message
from doggedly.workflows.runtime.kernel import Kernel, current

SIGNALS = ("message", TRIGGER)


async def receive(*names: str, timeout: float | None = None) -> Message | None:
    """Takes the oldest message of these names, or gives None after `timeout` seconds. Checkpoint it at once."""
    inbox = current().saved.inbox
    deadline = None if timeout is None else workflow.time() + timeout

    def oldest() -> Message | None:
        return next((message for message in inbox if message.name in names), None)

    while (message := oldest()) is None:
        left = None if deadline is None else deadline - workflow.time()
        if left is not None and left < 0.001:
            return None
        with suppress(TimeoutError):
            await workflow.wait_condition(lambda: oldest() is not None, timeout=left)
    inbox.remove(message)
    return message


async def rest(seconds: float) -> None:
    """Waits, while messages stay in the inbox."""
    if seconds >= 0.001:
        await workflow.sleep(seconds)


def deliver(kernel: Kernel, signal: str, payload: Any) -> None:
    """Takes one of `SIGNALS`. A malformed one changes nothing."""
    fields = {"text": payload} if isinstance(payload, str) else payload or {}
    if signal == TRIGGER and isinstance(fields, dict):
        fields = fields | {"name": TRIGGER}
    try:
        message = Message.model_validate(fields)
    except ValidationError:
        return
    full = len(kernel.saved.inbox) >= MAX_MESSAGES
    kernel.emit(MessageArrived(at=workflow.now(), message=message, dropped=full))
    if not full:
        kernel.saved.inbox.append(message)
        kernel.recorder.save(kernel.saved)
