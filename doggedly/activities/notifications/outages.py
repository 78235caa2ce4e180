"""Tells a person when an activity has been retried through an outage for an hour."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import sqlalchemy as sa
from temporalio import activity
from temporalio.exceptions import ApplicationError

from doggedly.activities.context import Context, blocking, is_transient, now
from doggedly.activities.notifications.send import notify
from doggedly.core.sessions.recovery import TELL_AFTER_SECONDS, delay_text
from doggedly.core.tasks.parse import parse_task
from doggedly.core.text import headline
from doggedly.model.errors import EngineDown
from doggedly.model.events import RunDelayed
from doggedly.views.notifications import notifications

_failing_since: dict[tuple[str, str], float] = {}
_RETELL_SECONDS = 24 * 3600


@asynccontextmanager
async def announcing_outages(context: Context) -> AsyncIterator[None]:
    key = context.execution, activity.info().activity_id
    since = _failing_since.pop(key, None)
    try:
        yield
    except Exception as error:
        if is_transient(error) or isinstance(error, EngineDown):
            since = since or time.monotonic()
            if time.monotonic() - since >= TELL_AFTER_SECONDS and await _announce(context, error):
                since = time.monotonic() + _RETELL_SECONDS
            _failing_since[key] = since
        raise


async def _announce(context: Context, error: Exception) -> bool:
    """False while the store, which has the channels and what was sent, is itself down or full."""
    event = RunDelayed(at=now(), text=delay_text(context.redactor().text(headline(str(error), 300))))
    try:
        await context.emit(event)
        task, _ = await blocking(context.store.definition, context.run)
    except (sa.exc.SQLAlchemyError, OSError):
        return False
    for notification in notifications(parse_task(task).hitl.channels, event, context.execution, ""):
        with suppress(ApplicationError):
            await notify(context, notification)
    return True
