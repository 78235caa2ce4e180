"""Counts an activity's working time toward the run's `max_total_hours`."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from doggedly.activities.context import Context, blocking
from doggedly.store.ledger import Ledger

_TICK_SECONDS = 2


class WorkClock:
    def __init__(self, context: Context) -> None:
        self._ledger = Ledger(context.store.db, context.run)
        self._since = time.monotonic()
        self._paused = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        ticking = asyncio.create_task(self._keep_ticking())
        try:
            yield
        finally:
            ticking.cancel()
            await asyncio.gather(ticking, self._tick(), return_exceptions=True)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stops the clock while the same activity holds a second lane, which has a clock of its own."""
        self._paused = True
        try:
            yield
        finally:
            self._paused = False

    async def _keep_ticking(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            await asyncio.gather(self._tick(), return_exceptions=True)  # A store that is down must not fail a check.

    async def _tick(self) -> None:
        since, self._since = self._since, time.monotonic()
        if not self._paused:
            await blocking(self._ledger.add_time, self._since - since)
