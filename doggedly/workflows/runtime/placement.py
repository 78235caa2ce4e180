"""Keeps a run on the hosts that have its lanes, and finds it another when one is gone."""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, TimeoutError, TimeoutType

from doggedly.core.placement import claim_queue, fitting, needs_of
from doggedly.model.base import StoredModel
from doggedly.model.errors import RunFailed
from doggedly.model.payloads.activities import CLAIM
from doggedly.model.payloads.requests import HOST_LEFT, Claim, SessionRequest, SetUpRequest
from doggedly.model.payloads.run import Host, RunState
from doggedly.model.task.spec import Task
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter
from doggedly.workflows.runtime.quiescence import Quiescence

HOST_TIMEOUT = timedelta(seconds=15)
"""A host that takes no work for this long is gone. A busy one takes it, and lets it wait there for a slot."""
_CLAIM_RETRIES = RetryPolicy(initial_interval=timedelta(seconds=0.2), maximum_interval=timedelta(seconds=4))
_WORTH_TELLING_SECONDS = 3


class Placement:
    """Owns `hosts` of the run's state."""

    def __init__(
        self, state: RunState, task: Task, events: WorkflowEventWriter, quiescence: Quiescence, *, mock: bool
    ) -> None:
        self._state = state
        self._task = task
        self._events = events
        self._quiescence = quiescence
        self._mock = mock
        self._claiming = asyncio.Lock()

    async def host_for(self, request: StoredModel | None) -> Host | None:
        """None where any worker will do: off a cluster, and for tidying up after a host that is gone."""
        state = self._state
        if not (state.origin and state.origin.shared):
            return None
        if request is None:
            return fitting(state.hosts, ())
        needs = needs_of(self._task.runs_on, self._agents(request))
        if not fitting(state.hosts, needs):
            async with self._claiming:
                if not fitting(state.hosts, needs):
                    await self._claim(Claim(origin=state.origin, needs=needs))
        return fitting(state.hosts, needs)

    def has_lost(self, host: Host | None, error: BaseException | None) -> bool:
        """Whether an activity failed because its host is gone, which is then forgotten."""
        cause = error.cause if isinstance(error, ActivityError) else None
        left = isinstance(cause, ApplicationError) and cause.type == HOST_LEFT
        if not host or not (left or (isinstance(cause, TimeoutError) and cause.type == TimeoutType.SCHEDULE_TO_START)):
            return False
        # By identity: a host that has come back and been claimed again is not lost with its earlier self.
        if any(known is host for known in self._state.hosts):
            self._state.hosts.remove(host)
            how = "is shutting down" if left else "does not answer"
            self._events.log(f"The worker {host.name} {how}.", "warning")
        return True

    def _agents(self, request: StoredModel) -> list[str]:
        if isinstance(request, SessionRequest):
            return [request.agent.type]
        if isinstance(request, SetUpRequest):
            return [spec.type for spec in request.agents]
        # A run's first host should suit its own agent.
        return [] if self._state.hosts or self._mock else [self._task.agent.type]

    async def _claim(self, claim: Claim) -> None:
        handle = workflow.start_activity(
            CLAIM.name,
            claim,
            result_type=CLAIM.result_type,
            task_queue=claim_queue(claim.needs),
            summary="find a worker",
            start_to_close_timeout=timedelta(hours=1),
            heartbeat_timeout=HOST_TIMEOUT,
            retry_policy=_CLAIM_RETRIES,
        )
        wanted = f" that has {', '.join(claim.needs)}" if claim.needs else ""
        try:
            await workflow.wait([handle], timeout=_WORTH_TELLING_SECONDS)
            with self._quiescence.idle(f"waiting for a free worker{wanted}"):
                await workflow.wait([handle])
            host: Host = handle.result()
        except ActivityError as error:
            raise RunFailed(f"no worker could take the run on: {error.cause}") from error
        finally:
            handle.cancel()
        self._state.hosts.append(host)
        self._events.log(f"Working on {host.name}.")
