"""The results of finished commands. They share the sessions' table, as they too are never repeated under their id."""

import sqlalchemy as sa

from doggedly.store import event_log
from doggedly.store.database import Database
from doggedly.store.tables import sessions


class CommandResults:
    def __init__(self, db: Database, run: str) -> None:
        self._db, self._run = db, run

    def get(self, id: str) -> str | None:
        with self._db.reading() as connection:
            return self._get(connection, id)

    def keep(self, id: str, start: str, result: str) -> None:
        with self._db.writing() as connection:
            event_log.lock(connection, self._run)
            if self._get(connection, id) is None:
                connection.execute(sa.insert(sessions).values(run=self._run, id=id, start=start, result=result))

    def _get(self, connection: sa.Connection, id: str) -> str | None:
        query = sa.select(sessions.c.result).where(sessions.c.run == self._run, sessions.c.id == id)
        result: str | None = connection.scalar(query)
        return result
