"""Keeps a run on the hosts that have its lanes, and finds it another when one is gone."""

import asyncio
from datetime import timedelta
from typing import TYPE_CHECKING

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, TimeoutError, TimeoutType

from doggedly.core.placement import claim_queue, fitting, needs_of
from doggedly.model.base import StoredModel
from doggedly.model.errors import RunFailed
from doggedly.model.events import Notice
from doggedly.model.payloads.requests import HOST_LEFT, Claim, SessionRequest, SetUpRequest
from doggedly.model.payloads.run import Host

if TYPE_CHECKING:
    from doggedly.workflows.runtime.kernel import Kernel

HOST_PATIENCE = timedelta(seconds=15)
"""A host that takes no work for this long is gone. A busy one takes it, and lets it wait there for a slot."""
_CLAIM_RETRIES = RetryPolicy(initial_interval=timedelta(seconds=0.2), maximum_interval=timedelta(seconds=4))
_WORTH_TELLING_SECONDS = 3


class Placement:
    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel
        self._claiming = asyncio.Lock()

    async def host_for(self, request: StoredModel | None) -> Host | None:
        """None where any worker will do: off a cluster, and for tidying up after a host that is gone."""
        saved = self._kernel.saved
        if not (saved.origin and saved.origin.shared):
            return None
        if request is None:
            return fitting(saved.hosts, ())
        needs = needs_of(self._kernel.task.runs_on, self._agents(request))
        if not fitting(saved.hosts, needs):
            async with self._claiming:
                if not fitting(saved.hosts, needs):
                    await self._claim(Claim(origin=saved.origin, needs=needs))
        return fitting(saved.hosts, needs)

    def has_lost(self, host: Host | None, error: BaseException | None) -> bool:
        """Whether an activity failed because its host is gone, which is then forgotten."""
        cause = error.cause if isinstance(error, ActivityError) else None
        left = isinstance(cause, ApplicationError) and cause.type == HOST_LEFT
        if not host or not (left or (isinstance(cause, TimeoutError) and cause.type == TimeoutType.SCHEDULE_TO_START)):
            return False
        # By identity: a host that has come back and been claimed again is not lost with its earlier self.
        if any(known is host for known in self._kernel.saved.hosts):
            self._kernel.saved.hosts.remove(host)
            how = "is shutting down" if left else "does not answer"
            self._kernel.emit(Notice(at=workflow.now(), level="warning", text=f"The worker {host.name} {how}."))
        return True

    def _agents(self, request: StoredModel) -> list[str]:
        if isinstance(request, SessionRequest):
            return [request.agent.type]
        if isinstance(request, SetUpRequest):
            return [spec.type for spec in request.agents]
        # A run's first host should suit its own agent.
        return [] if self._kernel.saved.hosts or self._kernel.launch.mock else [self._kernel.task.agent.type]

    async def _claim(self, claim: Claim) -> None:
        kernel = self._kernel
        handle = workflow.start_activity(
            "claim",
            claim,
            result_type=Host,
            task_queue=claim_queue(claim.needs),
            summary="find a worker",
            start_to_close_timeout=timedelta(hours=1),
            heartbeat_timeout=HOST_PATIENCE,
            retry_policy=_CLAIM_RETRIES,
        )
        wanted = f" that has {', '.join(claim.needs)}" if claim.needs else ""
        try:
            await workflow.wait([handle], timeout=_WORTH_TELLING_SECONDS)
            with kernel.idling(f"waiting for a free worker{wanted}"):
                await workflow.wait([handle])
            host: Host = handle.result()
        except ActivityError as error:
            raise RunFailed(f"no worker could take the run on: {error.cause}") from error
        finally:
            handle.cancel()
        kernel.saved.hosts.append(host)
        kernel.emit(Notice(at=workflow.now(), text=f"Working on {host.name}."))
