"""Sends notifications beside the work. Only the run's end waits for them, and briefly."""

import asyncio
import contextlib
from collections.abc import Sequence
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

from doggedly.model.events import RunDelayed, RunEnded
from doggedly.model.payloads.activities import NOTIFY
from doggedly.model.payloads.notifications import Notification
from doggedly.model.payloads.questions import Question
from doggedly.model.payloads.run import RunState
from doggedly.model.task.limits import BudgetThreshold
from doggedly.model.task.notifications import Channel
from doggedly.views.notifications import notifications
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter

_RETRIES = RetryPolicy(maximum_attempts=10, maximum_interval=timedelta(minutes=5))
_ONE_TRY = timedelta(seconds=45)
_AT_THE_END = timedelta(seconds=10)


class Notifier:
    """Owns `unsent` of the run's state."""

    def __init__(self, state: RunState, channels: Sequence[Channel], events: WorkflowEventWriter) -> None:
        self._state = state
        self._channels = channels
        self._events = events
        self._sending: list[asyncio.Task[None]] = []

    def announce(self, what: Question | BudgetThreshold | RunDelayed | RunEnded) -> None:
        execution = workflow.info().first_execution_run_id
        for notification in notifications(self._channels, what, execution, self._state.head):
            if notification not in self._state.unsent:
                self._state.unsent.append(notification)
                self._start(notification)

    def resend_unsent(self) -> None:
        """Takes up what continue-as-new cut short. The store knows which of these did go out."""
        for notification in self._state.unsent:
            self._start(notification)

    def drop_unsent(self) -> None:
        self._state.unsent = []

    async def drain(self) -> None:
        """Comes before the `finish` activity, which deletes the variables that notifications need."""
        if not self._state.unsent:
            return
        with contextlib.suppress(TimeoutError, asyncio.CancelledError):
            await workflow.wait_condition(lambda: not self._state.unsent, timeout=_AT_THE_END)
        for notification in self._state.unsent:
            self._warn(notification, f"it had not gone out {_AT_THE_END.seconds} s after the run's end")
        for task in self._sending:
            task.cancel()

    def _start(self, notification: Notification) -> None:
        self._sending = [task for task in self._sending if not task.done()]
        self._sending.append(asyncio.create_task(self._send(notification)))

    async def _send(self, notification: Notification) -> None:
        await self._events.flush()
        try:
            await workflow.execute_activity(
                NOTIFY.name,
                notification,
                summary=f"notify by {notification.type}",
                start_to_close_timeout=_ONE_TRY,
                retry_policy=_RETRIES,
            )
        except ActivityError as error:
            if not is_cancelled_exception(error):
                cause = error.cause
                self._warn(notification, cause.message if isinstance(cause, ApplicationError) else "no reply")
        self._state.unsent.remove(notification)

    def _warn(self, notification: Notification, why: str) -> None:
        self._events.log(f"A notification by {notification.type} was not sent: {why}.", "warning")
