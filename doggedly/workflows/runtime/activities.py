"""Runs a workflow's activities: on the right host, with retries, and within Temporal's limits."""

import asyncio
from contextlib import nullcontext
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from doggedly.core.placement import host_queue
from doggedly.core.text import headline
from doggedly.model.base import StoredModel
from doggedly.model.errors import RunFailed, SetupError
from doggedly.model.payloads.activities import CHECK, Activity, Request, Result
from doggedly.model.payloads.requests import BAD_SETUP
from doggedly.model.payloads.run import Host
from doggedly.workflows.runtime.contention import Contention, Overlap
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter
from doggedly.workflows.runtime.halts import Halts
from doggedly.workflows.runtime.placement import HOST_TIMEOUT, Placement
from doggedly.workflows.runtime.quiescence import Quiescence
from doggedly.workflows.runtime.tasks import join

HEARTBEAT_TIMEOUT = timedelta(seconds=12)
"""How long a dead worker of a cluster goes unnoticed. A local one's replacement tells Temporal at once."""
_NO_TIME_LIMIT = timedelta(days=365)
_BYTES_PER_TASK = 2_000_000
RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=4))


class ActivityRunner:
    def __init__(self, events: WorkflowEventWriter, quiescence: Quiescence, halts: Halts, placement: Placement) -> None:
        self.contention = Contention()
        self.check_seconds = 0.0
        """How long the latest check took."""
        self._events = events
        self._quiescence = quiescence
        self._halts = halts
        self._placement = placement
        self._running: list[str] = []
        self._workflow_task = 0
        """The length of the history, which identifies a workflow task."""
        self._bytes_scheduled = 0

    @property
    def running(self) -> list[str]:
        """The summaries of the activities that are running."""
        return list(self._running)

    async def run(
        self,
        activity: Activity[Request, Result],
        request: Request,
        summary: str,
        *,
        overlap: Overlap | None = None,
        exclusive: bool = False,
    ) -> Result:
        """Runs an activity. If the caller is cancelled, this returns only once the activity's processes are gone.

        `overlap` learns whether other commands ran meanwhile. `exclusive` is for the holder of `contention.exclusive`.
        """
        await self._halts.wait_while_paused()
        contends = activity.runs_commands and not exclusive
        if contends:
            with self._quiescence.uninterruptible():
                await self.contention.wait_for_turn()
        with self._quiescence.busy(), self.contention.running(overlap or Overlap()) if contends else nullcontext():
            while True:
                host = await self._placement.host_for(request)
                handle = await self._run_on(host, activity, request, summary)
                if not self._placement.has_lost(host, handle.exception()):
                    break
        try:
            return handle.result()
        except ActivityError as error:
            cause = error.cause
            message = cause.message if isinstance(cause, ApplicationError) else str(cause)
            if isinstance(cause, ApplicationError) and cause.type == BAD_SETUP:
                raise SetupError(message) from None
            raise RunFailed(f"{summary}: {message}") from error

    async def make_room(self, request: StoredModel | None) -> None:
        """Temporal ends a workflow whose one task schedules over 4 MiB, so large requests wait for the next task."""
        size = len(request.model_dump_json().encode()) if request else 0
        while True:
            if (task := workflow.info().get_current_history_length()) != self._workflow_task:
                self._workflow_task = task
                self._bytes_scheduled = 0
            if not self._bytes_scheduled or self._bytes_scheduled + size <= _BYTES_PER_TASK:
                self._bytes_scheduled += size
                return
            await workflow.sleep(0.001)

    async def _run_on(
        self, host: Host | None, activity: Activity[Request, Result], request: Request, summary: str
    ) -> asyncio.Task[Result]:
        """Returns the activity's handle once the activity has ended."""
        await self._events.flush()
        await self.make_room(request)
        handle = workflow.start_activity(
            activity.name,
            request,
            result_type=activity.result_type,
            summary=headline(summary, 90),
            task_queue=host_queue(host.name) if host else None,
            schedule_to_start_timeout=HOST_TIMEOUT if host else None,
            start_to_close_timeout=_NO_TIME_LIMIT,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RETRIES,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        self._running.append(summary)
        began = workflow.time()
        try:
            await join([handle], cancel=False)
        finally:
            self._running.remove(summary)
        if activity.name == CHECK.name:
            self.check_seconds = workflow.time() - began
        return handle
