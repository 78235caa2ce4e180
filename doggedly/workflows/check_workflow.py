"""The workflow behind `doggedly check`: one validator on a run's head, in a lane of its own.

Its id is `RUN/NAME`. It adds to the run's events, and changes nothing else of the run.
"""

import asyncio
from typing import Any

from temporalio import workflow
from temporalio.exceptions import ApplicationError

from doggedly.core.tasks.parse import parse_task
from doggedly.model.errors import DoggedlyError
from doggedly.model.payloads.activities import VACATE
from doggedly.model.payloads.requests import LaneRequest
from doggedly.model.payloads.run import CHECK_WORKFLOW, RunOptions
from doggedly.model.payloads.verdicts import Verdict
from doggedly.workflows.primitives import Workspace
from doggedly.workflows.primitives.base_workspace import prefer_lane
from doggedly.workflows.primitives.checks import check_on_demand
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.strategies.registry import function_of


@workflow.defn(name=CHECK_WORKFLOW)
class CheckWorkflow:
    kernel: Kernel

    @workflow.run
    async def run(self, task: Any, options: RunOptions, validator: str) -> Verdict:
        try:
            self.kernel = Kernel(parse_task(task), options, function_of)
            return await self._check(validator)
        except DoggedlyError as error:
            raise ApplicationError(str(error), type=type(error).__name__, non_retryable=True) from None

    async def _check(self, validator: str) -> Verdict:
        kernel, lane = self.kernel, workflow.info().workflow_id.partition("/")[2]
        prefer_lane(Workspace.root(), lane)
        asyncio.create_task(kernel.events.run())  # noqa: RUF006 (the workflow's loop keeps its tasks)
        try:
            return await check_on_demand(validator)
        finally:
            request = LaneRequest(site=kernel.start.lane_config, lane=lane, commit=kernel.acceptance.head)
            await kernel.activities.run(VACATE, request, "remove the lane")
