"""Delivery: moves the user's branch to the run's head after each acceptance."""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, is_cancelled_exception

from doggedly.model.payloads.activities import DELIVER
from doggedly.model.payloads.requests import Delivery
from doggedly.workflows.runtime.activities import HEARTBEAT_TIMEOUT
from doggedly.workflows.runtime.kernel import Kernel

_INTERVAL_SECONDS = 5


async def deliver_accepted_work(kernel: Kernel) -> None:
    """Runs beside the work. The `finish` activity delivers the last head."""
    acceptance = kernel.acceptance
    delivered, warned = "", ""
    while not kernel.options.mock:
        await workflow.wait_condition(lambda: acceptance.has_baseline and acceptance.head != delivered)  # noqa: B023
        if kernel.start.origin.shared:  # No worker of a cluster has the user's repository.
            return
        delivered = acceptance.head
        warning = await _deliver(Delivery(origin=kernel.start.origin, commit=delivered))
        if warning and warning != warned:
            warned = warning
            kernel.events.log(warning, "warning")
        await workflow.sleep(_INTERVAL_SECONDS)


async def _deliver(request: Delivery) -> str | None:
    """Returns a warning if the branch could not be moved."""
    try:
        warning: str | None = await workflow.execute_activity(
            DELIVER.name,
            request,
            summary=f"deliver {request.commit[:10]}",
            start_to_close_timeout=timedelta(hours=1),
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=RetryPolicy(maximum_attempts=3),
        )
    except ActivityError as error:
        if is_cancelled_exception(error):
            raise asyncio.CancelledError from None
        return f"The branch could not be updated: {error.cause}"
    return warning
