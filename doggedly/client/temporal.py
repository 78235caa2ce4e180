"""The client's calls to Temporal. This module is slow to import, so it is imported only when needed."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.failure.v1 import Failure
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest, GetWorkflowExecutionHistoryReverseRequest
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleRange,
    ScheduleSpec,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowQueryFailedError,
)
from temporalio.common import WorkflowIDConflictPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from doggedly.client.errors import Unknown, Unreachable
from doggedly.core.text import escaped, one_line
from doggedly.host.settings import Settings
from doggedly.host.stack.cluster import unused_profile
from doggedly.host.stack.connect import connect
from doggedly.model.base import StoredModel
from doggedly.model.errors import InputError, SetupError
from doggedly.model.payloads import automation
from doggedly.model.payloads.automation import POLLING_WORKFLOW, Step
from doggedly.model.payloads.run import CHECK_WORKFLOW, TASK_QUEUE, TASK_WORKFLOW, EndStatus, RunOptions
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.spec import Task
from doggedly.model.views.run import LiveStatus
from doggedly.telemetry.variables import caller

_RPC_TIMEOUT = timedelta(seconds=20)
_SHORT_RPC_TIMEOUT = timedelta(seconds=5)
_CATCH_UP = timedelta(days=7)
_STUCK_AFTER_TRIES = 3
_MAX_INPUT_BYTES = 2_000_000
_TRANSIENT = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
)
_ENDS: dict[WorkflowExecutionStatus | None, tuple[EndStatus, str]] = {
    WorkflowExecutionStatus.TERMINATED: ("stopped", "terminated in Temporal"),
    WorkflowExecutionStatus.CANCELED: ("stopped", "cancelled in Temporal"),
    WorkflowExecutionStatus.TIMED_OUT: ("failed", "its workflow timed out in Temporal"),
    WorkflowExecutionStatus.FAILED: ("failed", "its workflow failed"),
    WorkflowExecutionStatus.COMPLETED: ("failed", "its workflow closed without recording an end in this store"),
}


@dataclass(frozen=True)
class Execution:
    """A run's latest workflow execution, as the server sees it."""

    id: str
    end: EndStatus | None = None
    problem: str = ""
    """Why it closed, or why an open one is stuck."""


class Server:
    def __init__(self, client: Client) -> None:
        self._client = client

    @classmethod
    async def reach(cls, settings: Settings, *, start: bool) -> "Server":
        return cls(await connect(settings, start=start))

    async def start(self, run: str, task: Task, data: dict[str, Any], options: RunOptions) -> bool:
        """Starts the workflow. False if the id is taken. A resumed run reuses its failed or stopped execution's."""
        reuse = WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY
        if options.saved and options.saved.follow_up:
            reuse = WorkflowIDReusePolicy.ALLOW_DUPLICATE
        options = options.model_copy(update={"caller": caller()})
        args = [data, options.model_dump(mode="json", exclude_defaults=True)]
        if len(json.dumps(args, separators=(",", ":"))) > _MAX_INPUT_BYTES:
            raise InputError("the task and its answers exceed 2 MB. Move long text into files of the repository.")
        details = [
            f"Repository: {data['workspace']['repo']}",
            f"Agent: {task.agent.type}, strategy: {task.strategy.kind}",
            f"Follow it: doggedly wait {run}",
            f"Prompt: {task.prompt}",
        ]
        try:
            async with _translating_errors(run):
                await self._client.start_workflow(
                    TASK_WORKFLOW,
                    args=args,
                    id=run,
                    task_queue=TASK_QUEUE,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE if options.saved is None else reuse,
                    static_summary=escaped(task.title, 60),
                    static_details="\n\n".join(escaped(line, 2000) for line in details),
                    rpc_timeout=_RPC_TIMEOUT,
                )
        except WorkflowAlreadyStartedError:
            return False
        return True

    async def check(self, name: str, task: Any, options: RunOptions, validator: str) -> Verdict:
        async with _translating_errors(name):
            handle = await self._client.start_workflow(
                CHECK_WORKFLOW,
                args=[task, options.model_dump(mode="json", exclude_defaults=True), validator],
                id=name,
                task_queue=TASK_QUEUE,
                static_summary=escaped(f"check {validator}", 60),
                rpc_timeout=_RPC_TIMEOUT,
            )
            try:
                return Verdict.model_validate(await handle.result())
            except WorkflowFailureError as error:
                cause = getattr(error.cause, "message", error.cause)
                raise SetupError(f"the check of {validator} did not finish: {cause}") from None

    async def start_polling(self, step: Step) -> None:
        async with _translating_errors(step.key):
            await self._client.start_workflow(
                POLLING_WORKFLOW,
                step.model_dump(),
                id=step.key,
                task_queue=TASK_QUEUE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                rpc_timeout=_RPC_TIMEOUT,
            )

    async def add_schedule(self, step: Step, wanted: automation.Schedule) -> automation.Timetable:
        """Of the starts that were missed while the machine slept, the first is made up and the rest overlap it."""
        schedule = Schedule(
            action=ScheduleActionStartWorkflow(automation.SCHEDULED_WORKFLOW, id=step.key, task_queue=TASK_QUEUE),
            spec=ScheduleSpec(cron_expressions=[wanted.cron], time_zone_name=wanted.zone),
            policy=SchedulePolicy(overlap=ScheduleOverlapPolicy.SKIP, catchup_window=_CATCH_UP),
        )
        with suppress(Unknown):  # One whose definition is gone.
            await self.order_schedule(step, "delete")
        async with _translating_errors(step.key):
            try:
                handle = await self._client.create_schedule(step.key, schedule, rpc_timeout=_RPC_TIMEOUT)
            except RPCError as error:
                if error.status != RPCStatusCode.INVALID_ARGUMENT:
                    raise
                raise InputError(f'--cron: {error.message}. Write five fields, such as "0 3 * * *".') from None
            return _timetable((await handle.describe(rpc_timeout=_RPC_TIMEOUT)).schedule.spec)

    async def schedule_state(self, step: Step) -> tuple[bool, datetime | None]:
        """Whether it is paused, and its next start."""
        async with _translating_errors(step.key):
            found = await self._client.get_schedule_handle(step.key).describe(rpc_timeout=_RPC_TIMEOUT)
        paused = found.schedule.state.paused
        return paused, None if paused else next(iter(found.info.next_action_times), None)

    async def order_schedule(self, step: Step, order: Literal["trigger", "pause", "unpause", "delete"]) -> None:
        async with _translating_errors(step.key):
            await getattr(self._client.get_schedule_handle(step.key), order)(rpc_timeout=_RPC_TIMEOUT)

    async def describe(self, run: str) -> Execution:
        async with _translating_errors(run):
            found = await self._client.get_workflow_handle(run).describe(rpc_timeout=_SHORT_RPC_TIMEOUT)
            # A reset terminates the execution that it replaces, and may do so in the midst of this request.
            if found.status in _ENDS and not found.raw_description.workflow_extended_info.reset_run_id:
                end, reason = _ENDS[found.status]
                cause = await self._last_failure(found)
                return Execution(found.run_id, end, f"{reason}: {cause}" if cause else reason)
            stuck = found.raw_description.pending_workflow_task.attempt >= _STUCK_AFTER_TRIES
            if stuck and (cause := await self._last_failure(found)):
                return Execution(found.run_id, None, f"stuck, because its workflow code keeps failing: {cause}")
            return Execution(found.run_id)

    async def _last_failure(self, found: WorkflowExecutionDescription) -> str:
        request = GetWorkflowExecutionHistoryReverseRequest(
            namespace=self._client.namespace, execution=found.raw_info.execution, maximum_page_size=5
        )
        page = await self._client.workflow_service.get_workflow_execution_history_reverse(
            request, timeout=_SHORT_RPC_TIMEOUT
        )
        for event in page.history.events:
            if cause := (
                event.workflow_execution_terminated_event_attributes.reason
                or await self._message(event.workflow_execution_failed_event_attributes.failure)
                or await self._message(event.workflow_task_failed_event_attributes.failure)
            ):
                return one_line(cause, 1000)
        return ""

    async def _message(self, failure: Failure) -> str:
        if not failure.HasField("encoded_attributes"):
            return failure.message
        error = await self._client.data_converter.decode_failure(failure)
        return str(getattr(error, "message", error))

    async def _require_key(self, run: str) -> None:
        """Raises unless this client can decrypt the run's input.

        A signal under a key that the workers lack would halt the run, and one under no key would be readable.
        """
        started = await anext(
            self._client.get_workflow_handle(run).fetch_history_events(page_size=1, rpc_timeout=_RPC_TIMEOUT)
        )
        await self._client.data_converter.decode_wrapper(started.workflow_execution_started_event_attributes.input)

    async def status(self, run: str) -> LiveStatus | None:
        """Queries the workflow's status. None while no worker can answer."""
        with suppress(RPCError, WorkflowQueryFailedError):
            handle = self._client.get_workflow_handle(run)
            return LiveStatus.model_validate(await handle.query("status", rpc_timeout=_SHORT_RPC_TIMEOUT))
        with suppress(RPCError):  # The workers may lack the same key.
            await self._require_key(run)
        return None

    async def signal(self, run: str, name: str, payload: StoredModel) -> None:
        async with _translating_errors(run):
            await self._require_key(run)
            data = payload.model_dump(mode="json", exclude_none=True)
            await self._client.get_workflow_handle(run).signal(name, data, rpc_timeout=_RPC_TIMEOUT)

    async def cancel(self, run: str) -> None:
        async with _translating_errors(run):
            await self._client.get_workflow_handle(run).cancel(rpc_timeout=_RPC_TIMEOUT)

    async def terminate(self, run: str, reason: str) -> None:
        async with _translating_errors(run):
            await self._client.get_workflow_handle(run).terminate(reason=reason, rpc_timeout=_RPC_TIMEOUT)

    async def delete(self, run: str) -> None:
        """Has Temporal delete every execution of the run, of its subruns and of its checks. It ends any that is open.

        Temporal does so in the background, and finishes after a restart if need be.
        """
        name = json.dumps(run)[1:-1]
        query = f'WorkflowId = "{name}" OR WorkflowId STARTS_WITH "{name}/"'
        async with _translating_errors(run):
            listed = self._client.list_workflows(query, rpc_timeout=_RPC_TIMEOUT)
            # In SQL a prefix may match whatever the letter case, and `_` any character.
            found = {(each.id, each.run_id) async for each in listed if each.id.partition("/")[0] == run}
        # The list lags behind, and an empty id means the latest execution.
        for workflow, execution in [(run, ""), *sorted(found)]:
            request = DeleteWorkflowExecutionRequest(
                namespace=self._client.namespace,
                workflow_execution=WorkflowExecution(workflow_id=workflow, run_id=execution),
            )
            with suppress(Unknown):
                async with _translating_errors(run):
                    await self._client.workflow_service.delete_workflow_execution(
                        request, retry=True, timeout=_RPC_TIMEOUT
                    )


@asynccontextmanager
async def _translating_errors(run: str) -> AsyncIterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND and "namespace" not in error.message.lower():
            advice = unused_profile() or "Check that TEMPORAL_ADDRESS is as it was at the start."
            raise Unknown(
                f"Temporal has no open workflow for run {run}. {advice} "
                f"If the run is lost, `doggedly stop {run}` records that it ended."
            ) from error
        if error.status in _TRANSIENT:
            raise Unreachable(f"Temporal does not answer: {error.message}. Try `doggedly doctor`.") from error
        raise SetupError(f"Temporal refused a request about run {run}: {error.message}") from error


def _timetable(spec: ScheduleSpec) -> automation.Timetable:
    def values(ranges: Sequence[ScheduleRange]) -> list[int]:
        return [n for each in ranges for n in range(each.start, max(each.start, each.end) + 1, each.step or 1)]

    fields = [(it.second, it.minute, it.hour, it.day_of_month, it.month, it.day_of_week) for it in spec.calendars]
    intervals = [(it.every, it.offset or timedelta()) for it in spec.intervals]
    return automation.Timetable(
        calendars=[list(map(values, each)) for each in fields],
        intervals=[(int(every.total_seconds()), int(offset.total_seconds())) for every, offset in intervals],
    )
