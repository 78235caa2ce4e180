"""Waiting for asyncio tasks without losing a cancellation."""

import asyncio
from typing import Any

from temporalio import workflow


async def join(tasks: list[asyncio.Task[Any]], *, cancel: bool) -> None:
    """Waits until all tasks have ended. A cancellation is passed on to them, and raised when they have.

    Awaiting an activity directly would lose the cancellation whenever the activity finishes in spite of it.
    """
    cancelled: asyncio.CancelledError | None = None
    while running := [task for task in tasks if not task.done()]:
        if cancel:
            for task in running:
                task.cancel()
        try:
            await workflow.wait(running)
        except asyncio.CancelledError as error:
            cancel, cancelled = True, error
    for task in tasks:
        if not task.cancelled():
            task.exception()
    if cancelled:
        raise cancelled
