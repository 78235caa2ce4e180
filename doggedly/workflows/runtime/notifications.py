"""Sends notifications beside the work. Nothing waits for them but the run's close, and that briefly."""

import asyncio
import contextlib
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

from doggedly.model.events import Notice, RunEnded
from doggedly.model.payloads.notifications import Notification
from doggedly.model.payloads.questions import Question
from doggedly.model.task.limits import BudgetThreshold
from doggedly.views.notifications import notifications
from doggedly.workflows.runtime.kernel import Kernel

_RETRIES = RetryPolicy(maximum_attempts=10, maximum_interval=timedelta(minutes=5))
_ONE_TRY = timedelta(seconds=45)
_AT_THE_END = timedelta(seconds=10)


def announce(kernel: Kernel, what: Question | BudgetThreshold | RunEnded) -> None:
    info = workflow.info()
    if kernel.launch.mock or "/" in info.workflow_id or not hasattr(kernel, "task"):
        return
    for notification in notifications(kernel.task.hitl.channels, what, info.first_execution_run_id, kernel.saved.head):
        if notification not in kernel.saved.unsent:
            kernel.saved.unsent.append(notification)
            _start(kernel, notification)


def carry_on(kernel: Kernel) -> None:
    """Takes up what continue-as-new cut short. The store knows which of these did go out."""
    if not kernel.launch.continued:
        kernel.saved.unsent = []
    for notification in kernel.saved.unsent:
        _start(kernel, notification)


async def settle(kernel: Kernel) -> None:
    """Comes before `finish`, which deletes the variables that notifications need."""
    if not kernel.saved.unsent:
        return
    with contextlib.suppress(TimeoutError, asyncio.CancelledError):
        await workflow.wait_condition(lambda: not kernel.saved.unsent, timeout=_AT_THE_END)
    for notification in kernel.saved.unsent:
        _warn(kernel, notification, f"it had not gone out {_AT_THE_END.seconds} s after the run's end")
    for task in kernel.notifying:
        task.cancel()


def _start(kernel: Kernel, notification: Notification) -> None:
    kernel.notifying = [task for task in kernel.notifying if not task.done()]
    kernel.notifying.append(asyncio.create_task(_send(kernel, notification)))


async def _send(kernel: Kernel, notification: Notification) -> None:
    await kernel.recorder.flush()
    try:
        await workflow.execute_activity(
            "notify",
            notification,
            summary=f"notify by {notification.type}",
            start_to_close_timeout=_ONE_TRY,
            retry_policy=_RETRIES,
        )
    except ActivityError as error:
        if not is_cancelled_exception(error):
            _warn(
                kernel, notification, error.cause.message if isinstance(error.cause, ApplicationError) else "no reply"
            )
    kernel.saved.unsent.remove(notification)


def _warn(kernel: Kernel, notification: Notification, why: str) -> None:
    text = f"A notification by {notification.type} was not sent: {why}."
    kernel.emit(Notice(at=workflow.now(), level="warning", text=text))
