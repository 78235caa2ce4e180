"""Snapshots of the projections of a run's events, so that a long run opens as fast as a short one."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import sqlalchemy as sa

from doggedly.model.events import Event
from doggedly.model.views.run import RunView
from doggedly.model.views.timeline import Timeline
from doggedly.store import event_log
from doggedly.store.database import Database
from doggedly.store.tables import runs, views
from doggedly.views.projections.run import VIEW_TYPES, VIEW_VERSION, fold
from doggedly.views.projections.timeline import TIMELINE_TYPES, TIMELINE_VERSION, fold_timeline

_EVENTS_PER_SNAPSHOT = 100
_EVENTS_UNREAD = 1000
_MAX_RENEWED_CHARS = 200_000
"""A larger timeline is left to its readers. It grows with each session, and so would the memory of a worker."""

T = TypeVar("T", RunView, Timeline)


@dataclass(frozen=True)
class Projection(Generic[T]):
    name: str
    version: int
    types: Collection[str]
    model: type[T]
    apply: Callable[[T, Iterable[Event]], T]

    def read(self, db: Database, run: str, since: T | None = None) -> T:
        """Brings `since` up to date in place, or else the stored snapshot."""
        with db.reading() as connection:
            value = since or self._snapshot(connection, run)
            behind = value.cursor
            until = event_log.cursor_of(connection, run)
            if until <= behind:
                return value
            self.apply(value, event_log.read(connection, run, behind, until, self.types))
        value.cursor = until
        if since is None and until - behind >= _EVENTS_PER_SNAPSHOT:
            self._keep(db, run, value)
        return value

    def stored_chars(self, db: Database, run: str) -> int:
        with db.reading() as connection:
            return connection.scalar(sa.select(sa.func.length(views.c.body)).where(self._is(run))) or 0

    def _snapshot(self, connection: sa.Connection, run: str) -> T:
        body = connection.scalar(sa.select(views.c.body).where(self._is(run), views.c.version == self.version))
        return self.model.model_validate({"id": run}) if body is None else self.model.model_validate_json(body)

    def _keep(self, db: Database, run: str, value: T) -> None:
        body = value.model_dump_json(exclude_defaults=True)
        with db.writing() as connection:
            if connection.scalar(sa.select(runs.c.id).where(runs.c.id == run).with_for_update()):
                connection.execute(sa.delete(views).where(self._is(run)))
                connection.execute(sa.insert(views).values(run=run, name=self.name, version=self.version, body=body))

    def _is(self, run: str) -> sa.ColumnElement[bool]:
        return sa.and_(views.c.run == run, views.c.name == self.name)


VIEW = Projection("view", VIEW_VERSION, VIEW_TYPES, RunView, fold)
TIMELINE = Projection("course", TIMELINE_VERSION, TIMELINE_TYPES, Timeline, fold_timeline)


def keep_up(db: Database, run: str, cursor: int, added: int) -> None:
    """Writers renew the snapshots now and then, or the first reader of an unwatched run would fold all of it."""
    if cursor // _EVENTS_UNREAD > (cursor - added) // _EVENTS_UNREAD:
        VIEW.read(db, run)
        if TIMELINE.stored_chars(db, run) <= _MAX_RENEWED_CHARS:
            TIMELINE.read(db, run)
