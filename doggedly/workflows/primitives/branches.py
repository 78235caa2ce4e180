"""The `Branches` primitive, for work that runs side by side."""

import asyncio
from collections.abc import Coroutine
from types import TracebackType
from typing import Any, Self

from temporalio import workflow

from doggedly.workflows.runtime.tasks import join


class Branches:
    """Named pieces of work that run side by side. Leaving the block cancels the rest and waits until they are gone."""

    def __init__(self) -> None:
        self.running: dict[str, asyncio.Task[None]] = {}

    def start(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        self.running[name] = asyncio.create_task(work)

    async def next(self) -> None:
        """Waits until a branch ends, and raises its error if it has one."""
        done, _ = await workflow.wait(list(self.running.values()), return_when=asyncio.FIRST_COMPLETED)
        for name, task in list(self.running.items()):
            if task in done:
                self.running.pop(name).result()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await join(list(self.running.values()), cancel=True)
