"""Knows whether commands in other lanes ran beside a check, and lets a check run with none beside it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from temporalio import workflow


@dataclass(eq=False)
class Overlap:
    happened: bool = False


class Contention:
    def __init__(self) -> None:
        self._running: list[Overlap] = []
        self._exclusive = asyncio.Lock()

    async def wait_for_turn(self) -> None:
        while self._exclusive.locked():
            await workflow.wait_condition(lambda: not self._exclusive.locked())

    @contextmanager
    def running(self, overlap: Overlap) -> Iterator[None]:
        if self._running:
            for each in [overlap, *self._running]:
                each.happened = True
        self._running.append(overlap)
        try:
            yield
        finally:
            self._running.remove(overlap)

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[None]:
        """Waits for the running activities to end, while no other starts."""
        async with self._exclusive:
            await workflow.wait_condition(lambda: not self._running)
            yield
