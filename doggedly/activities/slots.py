"""The worker's slots for work in lanes, and on a cluster its claims of runs."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import Protocol, runtime_checkable

from temporalio import activity
from temporalio.exceptions import ApplicationError

from doggedly.activities.agents.registry import agent_names, diagnosis_of, load_agent
from doggedly.activities.context import Context, blocking
from doggedly.core.placement import EVERYWHERE
from doggedly.host.settings import Settings
from doggedly.host.stack.cluster import host_name
from doggedly.model.base import StoredModel
from doggedly.model.errors import DoggedlyError
from doggedly.model.payloads.requests import HOST_LEFT, Claim, LaneRequest
from doggedly.model.payloads.run import TASK_QUEUE, Host, Origin
from doggedly.workspace.cluster_sync import mirrored
from doggedly.workspace.hub import Hub
from doggedly.workspace.user_repo.moves import followed

_BETWEEN_ACTIVITIES_SECONDS = 3
"""So long after its last activity, a run is expected to want a slot again."""


@runtime_checkable
class _HasOrigin(Protocol):
    """A request, or a lane's configuration, that names a repository."""

    origin: Origin


class WorkerSlots:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._slots = asyncio.Semaphore(settings.most_at_once)
        self._working: Counter[str] = Counter()
        self._expected: dict[str, float] = {}

    @cached_property
    def host(self) -> Host:
        agents = [name for name in agent_names() if name not in EVERYWHERE and _is_installed(name)]
        return Host(name=host_name(self._settings), has=[*self._settings.labels, *agents])

    @property
    def is_full(self) -> bool:
        now = time.monotonic()
        self._expected = {run: until for run, until in self._expected.items() if until > now}
        return self._working.total() + len(self._expected.keys() - self._working.keys()) >= self._settings.most_at_once

    async def take_on(self, context: Context, claim: Claim) -> Host:
        """Claims a run for this host. Temporal retries a refusal, which so reaches another worker."""
        if missing := [need for need in claim.needs if need not in self.host.has]:
            raise ApplicationError(f"{self.host.name} lacks {', '.join(missing)}")
        if self.is_full:
            raise ApplicationError(f"{self.host.name} has no free slot")
        async with self._counted(context.run):
            hub = Hub(await self._mirrored(context, claim.origin), context.run, context.shell_env())
            await blocking(hub.store, claim.origin.base)  # A worker that may not push would lose what it pays for.
        return self.host

    @asynccontextmanager
    async def serving(self, context: Context, request: StoredModel) -> AsyncIterator[None]:
        """Points a request's origin at where it is on this machine, and has work in a lane wait for a slot."""
        try:
            holder = request.site if isinstance(request, LaneRequest) else request
            if isinstance(holder, _HasOrigin):
                origin = holder.origin
                holder.origin = (
                    await self._mirrored(context, origin) if origin.shared else followed(origin, context.run)
                )
            if isinstance(request, LaneRequest):
                async with self._counted(context.run), self._slots:
                    yield
            else:
                yield
        except asyncio.CancelledError:
            if activity.is_worker_shutdown() and activity.info().task_queue != TASK_QUEUE:
                raise ApplicationError("the worker is shutting down", type=HOST_LEFT, non_retryable=True) from None
            raise

    async def _mirrored(self, context: Context, origin: Origin) -> Origin:
        settings = self._settings
        here = await blocking(mirrored, origin, context.run, settings.hubs, settings.hub, context.shell_env())
        # The user's path means nothing here, and may be that of something else.
        return here.model_copy(update={"repo": here.hub})

    @asynccontextmanager
    async def _counted(self, run: str) -> AsyncIterator[None]:
        self._working[run] += 1
        try:
            yield
        finally:
            self._working -= Counter([run])
            if self._settings.hub:
                self._expected[run] = time.monotonic() + _BETWEEN_ACTIVITIES_SECONDS


def _is_installed(agent: str) -> bool:
    with suppress(DoggedlyError):
        return diagnosis_of(load_agent(agent), os.environ).installed
    return False
