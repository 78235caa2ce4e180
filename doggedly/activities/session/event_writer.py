"""Writes a running session's events to the store in batches, and reads back what the run has spent."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from temporalio import activity
from temporalio.service import RPCError

from doggedly.activities.context import Context, fresh_key, now, retry_outages
from doggedly.core.sessions import budget
from doggedly.model.agents import Usage
from doggedly.model.events import BudgetReached, Event, UsageRecorded
from doggedly.model.payloads.requests import Guards
from doggedly.model.task.limits import BudgetThreshold, SessionUsage, Spent

_BATCH_SECONDS = 0.1
_IDLE_SECONDS = 2


class SessionEventWriter:
    def __init__(self, context: Context, session: str, guards: Guards, spent: Spent, used: SessionUsage) -> None:
        self._sessions, self._session = context.sessions, session
        self._run, self._guards, self._used = context.run, guards, used
        self._stored_spent = spent
        self._unwritten_usage = Usage()
        self._unwritten: dict[str, Event] = {}
        self._once: set[str] = set()
        self._dirty = asyncio.Event()
        self._writing = asyncio.Lock()
        self._prefix = f"{session}:{fresh_key()}"
        self._count = 0

    @property
    def spent(self) -> Spent:
        """The ledger as it was last read, with this session's calls since."""
        stored, own = self._stored_spent, self._unwritten_usage
        return stored.model_copy(update={"usd": stored.usd + (own.usd or 0), "tokens": stored.tokens + own.tokens})

    def add(self, event: Event) -> None:
        self._count += 1
        self._unwritten[f"{self._prefix}:{self._count}"] = event
        self._dirty.set()

    def write_soon(self) -> None:
        """Schedules a write, for a change to the session's usage that comes with no event."""
        self._dirty.set()

    def add_once(self, key: str, event: Event) -> bool:
        """The store keeps one event under a key, whichever session adds it. False if this session already has."""
        if key in self._once:
            return False
        self._once.add(key)
        self._unwritten[key] = event
        if isinstance(event, UsageRecorded):
            self._unwritten_usage = self._unwritten_usage.plus(event.usage)
        self._dirty.set()
        return True

    async def keep_writing(self, on_spent: Callable[[Spent], None]) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_SECONDS):
                    await self._dirty.wait()
            await asyncio.sleep(_BATCH_SECONDS)
            await self.write()
            on_spent(self.spent)

    async def write(self) -> None:
        async with self._writing:
            await self._write()
            new = []
            for threshold in budget.thresholds(self._stored_spent, self._guards.resources):
                if self.add_once(f"budget:{threshold.key}", BudgetReached(at=now(), mark=threshold)):
                    new.append(threshold)
            if new:
                await self._write()
        for threshold in new:
            await self._alert(threshold)

    async def _alert(self, threshold: BudgetThreshold) -> None:
        """Signals a budget alert to the workflow. At 100% the run asks a question, which is notified instead."""
        if threshold.percent < 100 and self._guards.alerted is not None and threshold.key not in self._guards.alerted:
            with suppress(RPCError):  # The next session tries again.
                handle = activity.client().get_workflow_handle(self._run)
                await handle.signal("alert", threshold, rpc_timeout=timedelta(seconds=3))

    async def _write(self) -> None:
        self._dirty.clear()
        batch, self._unwritten = self._unwritten, {}
        try:
            self._stored_spent = await retry_outages(
                self._sessions.report, self._session, batch, self._used.model_copy(deep=True)
            )
        except BaseException:
            self._unwritten = batch | self._unwritten
            raise
        self._unwritten_usage = Usage()
        for event in self._unwritten.values():
            if isinstance(event, UsageRecorded):
                self._unwritten_usage = self._unwritten_usage.plus(event.usage)
