"""Waits for a run: polls the store, keeps the stack alive, and reconciles the store with Temporal."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, TypeVar

import sqlalchemy as sa

from doggedly.client.errors import Unknown, Unreachable
from doggedly.client.reader import RunReader
from doggedly.host.stack.connect import stack_status
from doggedly.model.errors import SetupError
from doggedly.model.views.run import RunView

if TYPE_CHECKING:
    from doggedly.client.temporal import Server

POLL_SECONDS = 0.1
_RECONCILE_SECONDS = 2
_CLOSING = timedelta(seconds=30)
"""How long after its end a workflow is given to hand over and close."""
_LAST_QUERY_SECONDS = 10
_OUTAGE_SECONDS = 60
PICKUP_SECONDS = 120
_RECEIPT_SECONDS = 3

OnChange = Callable[[RunView], None]
Until = Callable[[RunView], bool]
T = TypeVar("T")


async def reach(reader: RunReader, *, start: bool = True) -> "Server":
    from doggedly.client.temporal import Server

    return await Server.reach(reader.settings, start=start)


async def reach_if_up(reader: RunReader) -> "Server | None":
    with suppress(SetupError, TimeoutError):
        if (await asyncio.to_thread(stack_status, reader.settings)).running:
            return await asyncio.wait_for(reach(reader, start=False), 10)
    return None


async def receipt(read: Callable[[], T | None]) -> T | None:
    """Gives a worker a moment to record what became of a signal. There may be no worker."""
    deadline = time.monotonic() + _RECEIPT_SECONDS
    while not (found := await asyncio.to_thread(read)) and time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS / 2)
    return found


async def _retry_outages(read: Callable[..., T], *args: object) -> T:
    """Retries a store read through a restart of the database, as the run does too."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return await asyncio.to_thread(read, *args)
        except (sa.exc.OperationalError, sa.exc.InterfaceError) as error:
            if time.monotonic() > deadline:
                why = f"the store has not answered for {_OUTAGE_SECONDS} s: {str(error.orig).strip()}"
                raise Unreachable(f"{why}\nOpen runs carry on once it is back.") from error
        await asyncio.sleep(POLL_SECONDS * 5)


async def reconcile(reader: RunReader, server: "Server", run: str) -> None:
    """Records the end of a workflow that has closed: termination runs none of its code, so a client has to."""
    seen = await _retry_outages(reader.view, run)
    execution = await server.describe(run)
    if execution.end is not None:
        await _retry_outages(reader.record_end, seen, execution.id, execution.end, execution.problem)
    elif execution.problem:
        reader.warn(f"run {run} is {execution.problem}\nIt carries on once the worker is repaired.")


async def reconcile_views(reader: RunReader, views: list[RunView]) -> list[RunView]:
    """Reconciles the open runs if Temporal is up, and updates their views in place."""
    unfinished = [view for view in views if not view.ended]
    if unfinished and (server := await reach_if_up(reader)):
        with suppress(SetupError):
            for view in unfinished:
                with suppress(Unknown):
                    await reconcile(reader, server, view.id)
                await asyncio.to_thread(reader.store.view, view.id, view)
    return views


async def let_close(reader: RunReader, view: RunView) -> None:
    """Waits for the workflow to close. It still delivers and cleans up after `run.ended`."""
    deadline = min(view.ended_at or datetime.now(UTC), datetime.now(UTC)) + _CLOSING
    if datetime.now(UTC) < deadline and (server := await reach_if_up(reader)):
        with suppress(SetupError):
            while datetime.now(UTC) < deadline and (await server.describe(view.id)).end is None:
                if (await _retry_outages(reader.view, view.id)).execution != view.execution:
                    return  # It has been resumed.
                await asyncio.sleep(POLL_SECONDS)


async def until_pinned(reader: RunReader, run: str) -> None:
    """Returns once the base commit is pinned, or the run has ended."""
    begun = checked = time.monotonic()
    while True:
        view = await _retry_outages(reader.store.view, run)
        if view.origin is not None or view.ended:
            return
        await asyncio.sleep(POLL_SECONDS / 2)
        if time.monotonic() - checked >= _RECONCILE_SECONDS:
            with suppress(Unreachable):
                await _check_start(reader, run, overdue=time.monotonic() - begun > PICKUP_SECONDS)
            checked = time.monotonic()


async def _check_start(reader: RunReader, run: str, *, overdue: bool) -> None:
    server = await reach(reader)
    execution = await server.describe(run)
    if await _retry_outages(reader.store.exists, run):
        await reconcile(reader, server, run)
    elif execution.problem or (overdue and not await asyncio.to_thread(_is_only_slow, reader)):
        cause = execution.problem or f"no worker entered it in this store within {PICKUP_SECONDS} s"
        with suppress(Unknown):
            await server.terminate(run, "it never began")
        raise SetupError(f"the run did not begin: {cause}. `doggedly doctor` checks the set-up.")


def _is_only_slow(reader: RunReader) -> bool:
    """A local stack with both its workers gets to the run in the end, however busy the machine is."""
    stack = stack_status(reader.settings)
    return stack.local and len(stack.pids["workers"]) == 2 and not stack.problem


class Waiter:
    """One call of `wait`."""

    def __init__(self, reader: RunReader, run: str, on_change: OnChange | None, until: Until | None = None) -> None:
        self._reader = reader
        self._run = run
        self._on_change = on_change
        self._until = until
        self._view: RunView | None = None
        self._delivered: str | None = None

    async def wait(self, timeout: float | None) -> RunView:
        view = await self._current_view()
        if not view.ended:
            view = await self._watch(timeout)
        if view.ended:
            await let_close(self._reader, view)
            view = later if (later := await self._current_view()).ended else view
        await self._deliver(view)
        return view

    async def _watch(self, timeout: float | None) -> RunView:
        """Waits until the run ends or is blocked. Calls to Temporal can take seconds, so they run concurrently."""
        jobs = [
            asyncio.create_task(job) for job in (self._until_ended(), self._until_blocked(), self._keep_reconciling())
        ]
        try:
            done, _ = await asyncio.wait(jobs, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)
        if done:
            return next(job for job in jobs if job in done).result()
        # However short the timeout, a run that has ended or is blocked is reported as such.
        view = await self._current_view()
        with suppress(TimeoutError):
            if view.ended or await asyncio.wait_for(self._blocked(view), _LAST_QUERY_SECONDS):
                return view
        raise TimeoutError(f"run {self._run} is still going after {timeout:g} s")

    async def _current_view(self) -> RunView:
        """Reads the view. One that was handed out is never changed, as another thread may be reading it."""
        known = self._view
        if known is not None and await _retry_outages(self._reader.store.cursor, self._run) == known.cursor:
            return known
        view = self._view = await _retry_outages(self._reader.view, self._run)
        if self._on_change is not None:
            self._on_change(view)
        return view

    async def _until_ended(self) -> RunView:
        while not (view := await self._current_view()).ended:
            await asyncio.sleep(POLL_SECONDS)
        return view

    async def _until_blocked(self) -> RunView:
        while not ((view := self._view) and await self._blocked(view)):
            await asyncio.sleep(POLL_SECONDS)
        return view

    async def _blocked(self, view: RunView) -> bool:
        """Whether the run needs a person. Unlike the store, the workflow's query knows of a signal just sent."""
        if view.status not in ("waiting", "paused") and not (self._until and self._until(view)):
            return False
        try:
            live = await (await reach(self._reader)).status(self._run)
        except SetupError:
            return False
        return (
            live is not None
            and live.status == view.status
            and {question.id for question in live.questions} == {question.id for question in view.questions}
        )

    async def _keep_reconciling(self) -> RunView:
        """Reconciles and delivers in a loop, which only an error ends."""
        answered = time.monotonic()
        while True:
            try:
                await reconcile(self._reader, await reach(self._reader), self._run)
                answered = time.monotonic()
            except SetupError as error:
                if isinstance(error, Unknown) or time.monotonic() - answered > _OUTAGE_SECONDS:
                    raise
            if (view := self._view) and view.origin and view.commit not in (self._delivered, view.origin.base):
                await self._deliver(view)
            await asyncio.sleep(_RECONCILE_SECONDS)

    async def _deliver(self, view: RunView) -> None:
        self._delivered = view.commit
        for warning in await _retry_outages(self._reader.hand_over, view):
            self._reader.warn(warning)
