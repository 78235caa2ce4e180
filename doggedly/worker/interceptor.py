"""Wraps every activity: its logs name the run and its trace, and neither they nor its failure hold a secret."""

import asyncio
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import sqlalchemy as sa
import structlog
from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from doggedly.activities.context import Context, context_of
from doggedly.core.secrets import Redactor
from doggedly.host import logs
from doggedly.host.settings import Settings
from doggedly.model.events import RunStarted
from doggedly.store.runs import Store
from doggedly.telemetry.spans import trace_id

_MAX_EXECUTIONS = 10_000

log = structlog.get_logger("doggedly.activities")


class TelemetryInterceptor(Interceptor):
    def __init__(self, settings: Settings, on_execution: Callable[[str], None] = lambda run: None) -> None:
        """`on_execution` is called with a run's id once for each of its executions, when the store has the run."""
        self._settings = settings
        self._store = Store(settings.store_url)
        self._on_execution = on_execution
        self._announced: set[str | None] = set()

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Observed(next, self)

    async def observe(self, next: ActivityInboundInterceptor, input: ExecuteActivityInput) -> Any:
        info = activity.info()
        context = context_of(self._settings, self._store)
        began = time.monotonic()
        redactor = cache(lambda: context.redactor(*input.args[:1]))
        logs.REDACTOR.set(redactor)
        structlog.contextvars.bind_contextvars(run=context.run, activity=info.activity_type)
        if info.activity_type != "register":
            await self._announce(context, info.workflow_run_id)
        try:
            result = await next.execute_activity(input)
        except ApplicationError as error:
            _raise_if_secret(error, redactor())
            raise
        if info.activity_type == "register" and result.accepted:
            await self._announce(context, info.workflow_run_id)
        if not info.is_local:
            log.info("activity finished", attempt=info.attempt, seconds=round(time.monotonic() - began, 3))
        return result

    async def _announce(self, context: Context, execution: str | None) -> None:
        if execution in self._announced:
            return
        with suppress(sa.exc.SQLAlchemyError, OSError):  # The next activity tries again.
            first = await asyncio.to_thread(next, self._store.events(context.run, types=["run.started"]), None)
            if isinstance(first, RunStarted):
                logs.name_trace(context.run, trace_id(context.run, first.execution))
                if not context.side_job:
                    self._on_execution(context.run)
                self._announced = self._announced if len(self._announced) < _MAX_EXECUTIONS else set()
                self._announced.add(execution)


class _Observed(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, observer: TelemetryInterceptor) -> None:
        super().__init__(next)
        self._observer = observer

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        return await self._observer.observe(self.next, input)


def _raise_if_secret(error: ApplicationError, redactor: Redactor) -> None:
    """Temporal records a failure with all of its causes, so those are left off if any of them has a secret."""
    whole = "".join(traceback.format_exception(error))
    if redactor.text(whole) != whole:
        raise ApplicationError(
            redactor.text(error.message),
            type=error.type,
            non_retryable=error.non_retryable,
            next_retry_delay=error.next_retry_delay,
        ) from None
