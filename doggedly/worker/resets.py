"""Tells a run that an operator has reset it in Temporal."""

import asyncio
from typing import Any

from temporalio import worker, workflow

from doggedly.model.payloads.run import TASK_WORKFLOW


class ResetInterceptor(worker.Interceptor):
    """Detects a reset by the new random seed. Unlike a new execution id, that comes at the same step on replay."""

    def workflow_interceptor_class(self, input: worker.WorkflowInterceptorClassInput) -> type["_Inbound"]:
        return _Inbound


class _Inbound(worker.WorkflowInboundInterceptor):
    def init(self, outbound: worker.WorkflowOutboundInterceptor) -> None:
        # A reset to the first task changes the seed before the workflow's object exists. Only this runs earlier.
        self._first_seed = workflow.random_seed()
        super().init(outbound)

    async def execute_workflow(self, input: worker.ExecuteWorkflowInput) -> Any:
        if workflow.info().workflow_type == TASK_WORKFLOW:
            run = workflow.instance()
            loop = asyncio.get_running_loop()
            # The callback itself runs outside the workflow's loop, and its errors are dropped.
            workflow.register_random_seed_callback(lambda _: loop.call_soon(run.follow_reset))  # type: ignore[arg-type]
            if workflow.random_seed() != self._first_seed:
                run.follow_reset()
        return await super().execute_workflow(input)
