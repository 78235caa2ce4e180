"""The workflow worker's function for each local activity."""

import asyncio

from temporalio import activity
from temporalio.service import RPCError

from doggedly.activities.registration import Services, implements
from doggedly.model.payloads import activities as declared
from doggedly.model.payloads import requests as r
from doggedly.model.payloads.run import STATUS_ATTRIBUTE, STRATEGY_ATTRIBUTE


class StoreActivities(Services):
    """They touch only the store."""

    @implements(declared.REGISTER)
    async def register(self, request: r.Registration) -> r.Registered:
        run, first = self._context().run, {f"{request.execution}:started": request.started}
        accepted = await asyncio.to_thread(
            self._store.register, run, request.execution, request.task, request.launch, first
        )
        return r.Registered(accepted=accepted, searchable=await self._searchable())

    @implements(declared.RECORD)
    async def record(self, batch: r.Batch) -> None:
        execution = activity.info().workflow_run_id
        keyed = {f"{execution}:{key}": event for key, event in batch.events.items()}
        context, saved = self._context(), batch.saved
        if context.side_job:  # Its state and its questions are not the run's.
            keyed, saved = {key: event for key, event in keyed.items() if event.type.startswith("check.")}, None
        await asyncio.to_thread(self._store.append, context.run, keyed, saved)

    async def _searchable(self) -> bool:
        """Setting an attribute that the namespace lacks would fail the workflow's task for ever.

        A query that names one is refused. Temporal Cloud answers queries, but has no operator service to ask.
        """
        try:
            await activity.client().count_workflows(f"{STATUS_ATTRIBUTE} = '' AND {STRATEGY_ATTRIBUTE} = ''")
        except RPCError:
            return False
        return True
