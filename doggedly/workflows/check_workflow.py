"""The workflow behind `doggedly check`: one validator on a run's head, in a lane of its own.

Its id is `RUN/NAME`. It adds to the run's events, and changes nothing else of the run.
"""

import asyncio
from typing import Any

from temporalio import workflow
from temporalio.exceptions import ApplicationError

from doggedly.core.tasks.parse import parse_task
from doggedly.model.errors import DoggedlyError
from doggedly.model.payloads.requests import LaneRequest
from doggedly.model.payloads.run import CHECK_WORKFLOW, RunOptions
from doggedly.model.payloads.verdicts import Verdict
from doggedly.workflows.lifecycle import init_workspace
from doggedly.workflows.primitives.checks import check_on_demand
from doggedly.workflows.runtime.kernel import Kernel


@workflow.defn(name=CHECK_WORKFLOW)
class CheckWorkflow:
    @workflow.init
    def __init__(self, task: Any, launch: RunOptions, validator: str) -> None:
        self.kernel = Kernel(launch)

    @workflow.run
    async def run(self, task: Any, launch: RunOptions, validator: str) -> Verdict:
        try:
            self.kernel.task = parse_task(task)
            return await self._check(validator)
        except DoggedlyError as error:
            raise ApplicationError(str(error), type=type(error).__name__, non_retryable=True) from None

    async def _check(self, validator: str) -> Verdict:
        kernel = self.kernel
        init_workspace(kernel)
        lane = kernel.root.lane = workflow.info().workflow_id.partition("/")[2]
        asyncio.create_task(kernel.recorder.run())  # noqa: RUF006 (the workflow's loop keeps its tasks)
        try:
            return await check_on_demand(validator)
        finally:
            request = LaneRequest(site=kernel.site, lane=lane, commit=kernel.root.commit)
            await kernel.call("vacate", request, type(None), "remove the lane")
