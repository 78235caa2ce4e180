"""The workflows of followed pull requests, trackers and schedules. Between two steps each is only a timer."""

import asyncio
import re
from datetime import datetime, timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError, is_cancelled_exception

from doggedly.model.payloads.automation import DUE_FORMAT, POLLING_WORKFLOW, SCHEDULED_WORKFLOW, STEP_ACTIVITY, Step
from doggedly.workflows.runtime.activities import HEARTBEAT_TIMEOUT, RETRIES

_STEPS_IN_A_HISTORY = 200
_AFTER_FAULT_SECONDS = 300


@workflow.defn(name=POLLING_WORKFLOW)
class PollingWorkflow:
    @workflow.run
    async def run(self, step: Step) -> None:
        if await _take_steps(step):
            workflow.continue_as_new(step)


@workflow.defn(name=SCHEDULED_WORKFLOW)
class ScheduledWorkflow:
    """It takes no argument, as one would be sealed for the schedule's id. Temporal adds the time to that id."""

    @workflow.run
    async def run(self) -> None:
        if found := re.fullmatch(r"schedule=([\w-]+)-(\d{4}-\d\d-\d\dT[\d:]{8}Z)", workflow.info().workflow_id):
            try:
                due = datetime.fromisoformat(found[2]).strftime(DUE_FORMAT)
            except ValueError:  # Anyone can choose a workflow's id.
                return
            if await _take_steps(Step(kind="schedule", name=found[1], due=due)):
                workflow.continue_as_new()


async def _take_steps(step: Step) -> bool:
    """Says whether more are due."""
    for _ in range(_STEPS_IN_A_HISTORY):
        try:
            seconds: float | None = await workflow.execute_activity(
                STEP_ACTIVITY,
                step,
                start_to_close_timeout=timedelta(hours=2),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=RETRIES,
            )
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise asyncio.CancelledError from None
            seconds = _AFTER_FAULT_SECONDS
        if seconds is None:
            return False
        await workflow.sleep(seconds)
    return True
