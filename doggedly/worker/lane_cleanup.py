"""Frees a cluster worker's disk of the lanes of ended runs, which `doggedly clean` on another machine cannot reach."""

import asyncio
import os
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
import structlog

from doggedly.host.settings import Settings
from doggedly.model.errors import DoggedlyError
from doggedly.store.runs import Store
from doggedly.workspace.cluster_sync import mirrored
from doggedly.workspace.results import free_lanes

KEPT_FOR_RESUME = timedelta(days=7)
_EVERY_SECONDS = 3600

log = structlog.get_logger(__name__)


async def keep_sweeping(settings: Settings, store: Store) -> None:
    while True:
        try:
            await asyncio.to_thread(sweep, settings, store, datetime.now(UTC))
        except (OSError, DoggedlyError, sa.exc.SQLAlchemyError) as error:
            log.warning("sweeping failed", error=str(error))
        await asyncio.sleep(_EVERY_SECONDS)


def sweep(settings: Settings, store: Store, now: datetime) -> None:
    for lanes in settings.home.glob("runs/*/lanes"):
        if not store.exists(run := lanes.parent.name):
            continue  # It may be a local run, with another store.
        view = store.view(run)
        if view.ended_at and (view.status == "succeeded" or now - view.ended_at > KEPT_FOR_RESUME):
            here = view.origin and mirrored(view.origin, run, settings.hubs, settings.hub, os.environ)
            free_lanes(view.model_copy(update={"origin": here}), lanes.parent, os.environ)
