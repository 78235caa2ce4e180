"""What has been sent about a run, so that workers and bots between them send each thing once."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from doggedly.store import event_log
from doggedly.store.database import Database
from doggedly.store.tables import posts

_HOLD_SECONDS = 45
"""Longer than a sender may take. After it, a sender that has not let go counts as dead."""


class SentNotification(NamedTuple):
    version: int = 0
    """0 until it has been sent."""
    place: str = ""
    """Where it is, for an update."""


class SentNotifications:
    def __init__(self, db: Database, run: str) -> None:
        self._db, self._run = db, run

    def sent(self) -> dict[str, SentNotification]:
        query = sa.select(posts).where(posts.c.run == self._run, posts.c.version > 0)
        with self._db.reading() as connection:
            return {row.key: SentNotification(row.version, row.place) for row in connection.execute(query)}

    def hold(self, key: str) -> SentNotification | None:
        """Takes the lease to send, and returns what was sent so far. None while another sender has the lease."""
        with self._db.writing() as connection:
            event_log.lock(connection, self._run)
            row = connection.execute(sa.select(posts).where(self._is(key))).first()
            if row and row.held_until > time.time():
                return None
            if row is None:
                connection.execute(sa.insert(posts).values(run=self._run, key=key, place=""))
            connection.execute(sa.update(posts).where(self._is(key)).values(held_until=time.time() + _HOLD_SECONDS))
        return SentNotification(row.version, row.place) if row else SentNotification()

    def release(self, key: str, sent: SentNotification) -> None:
        with self._db.writing() as connection:
            connection.execute(sa.update(posts).where(self._is(key)).values(held_until=0, **sent._asdict()))

    def _is(self, key: str) -> sa.ColumnElement[bool]:
        return sa.and_(posts.c.run == self._run, posts.c.key == key)
