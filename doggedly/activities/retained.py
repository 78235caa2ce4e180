"""Keeps an activity's work going when Temporal has only timed its attempt out, as after a machine's sleep.

The retry comes back to the same worker, and takes over the work or its result.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar, cast

from temporalio import activity
from temporalio.service import RPCError, RPCStatusCode

T = TypeVar("T")

_RETRY_SECONDS = 30
"""How long work, or its result, waits for a retry. That comes within seconds, unless it goes to another worker."""


@dataclass
class Work:
    task: asyncio.Task[Any]
    attempt: int
    """The latest attempt that has waited for it."""
    fault: Exception | None = None

    def fail(self, fault: Exception) -> None:
        """Ends the work, and has its activity raise `fault`."""
        self.fault = fault
        self.task.cancel()


_works: dict[tuple[str | None, str], Work] = {}
_current: ContextVar[tuple[str | None, str] | None] = ContextVar("work", default=None)


def current_work() -> Work | None:
    """The work that the running code is part of."""
    return _works.get(key) if (key := _current.get()) else None


async def run_retained(begin: Callable[[], Awaitable[T]]) -> T:
    info = activity.info()
    key = info.workflow_run_id, info.activity_id
    _current.set(key)
    while (work := _works.get(key)) and (work.task.cancelling() or _has_failed(work.task)):
        await asyncio.wait([work.task])
        _forget(key, work)
    work = _works[key] = work or Work(asyncio.ensure_future(begin()), info.attempt)
    work.attempt = info.attempt
    try:
        await asyncio.wait([work.task])
    except asyncio.CancelledError:
        with suppress(asyncio.CancelledError):
            await _wait_for_retry(work, info)
        if work.attempt != info.attempt:
            raise
        work.task.cancel()
        while not work.task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([work.task])
    asyncio.get_running_loop().call_later(_RETRY_SECONDS, _forget, key, work)
    if work.fault:
        _forget(key, work)
        raise work.fault
    return cast(T, work.task.result())


def _has_failed(task: asyncio.Task[Any]) -> bool:
    return task.done() and (task.cancelled() or task.exception() is not None)


def _forget(key: tuple[str | None, str], work: Work) -> None:
    if _works.get(key) is work:
        del _works[key]


async def _wait_for_retry(work: Work, info: activity.Info) -> None:
    """Returns at once if the activity was really cancelled."""
    why = activity.cancellation_details()
    if not why or why.cancel_requested or not (why.timed_out or why.not_found):
        return
    for _ in range(_RETRY_SECONDS * 2):
        if work.attempt != info.attempt or activity.is_worker_shutdown() or not await _is_pending(info):
            return
        await asyncio.sleep(0.5)


async def _is_pending(info: activity.Info) -> bool:
    """False once the workflow has been terminated or reset, or has given up on this host."""
    handle = activity.client().get_workflow_handle(info.workflow_id or "", run_id=info.workflow_run_id)
    try:
        found = await handle.describe(rpc_timeout=timedelta(seconds=2))
    except RPCError as error:
        return error.status != RPCStatusCode.NOT_FOUND
    pending = (each.activity_id for each in found.raw_description.pending_activities)
    return found.close_time is None and info.activity_id in pending
