"""What a run has spent. Sessions read it, so that one budget holds across parallel work and crashes."""

import time

import sqlalchemy as sa

from doggedly.model.task.limits import Spent
from doggedly.store.database import Database
from doggedly.store.tables import runs

_CREDIT_SECONDS = 6
_MINE = runs.c.id == sa.bindparam("of_run")
_TOTALS = sa.select(runs.c.usd, runs.c.tokens, runs.c.seconds, runs.c.sessions).where(_MINE)
_CLOCK = sa.select(runs.c.clock).where(_MINE).with_for_update()
_TICK = sa.update(runs).where(_MINE).values(seconds=runs.c.seconds + sa.bindparam("drawn"), clock=sa.bindparam("now"))


def spent(connection: sa.Connection, run: str) -> Spent:
    return Spent(**connection.execute(_TOTALS, {"of_run": run}).one()._asdict())


class Ledger:
    def __init__(self, db: Database, run: str) -> None:
        self._db, self._run = db, run

    def spent(self) -> Spent:
        with self._db.reading() as connection:
            return spent(connection, self._run)

    def add_time(self, seconds: float) -> None:
        """Counts time that one activity has just worked. Time that several worked side by side counts once.

        The wall clock fills a small credit, from which each of them draws.
        """
        with self._db.writing() as connection:
            clock = connection.execute(_CLOCK, {"of_run": self._run}).scalar_one()
            now = time.time()
            credit = min(abs(now - clock), _CREDIT_SECONDS)
            drawn = min(seconds, credit)
            connection.execute(_TICK, {"of_run": self._run, "drawn": drawn, "now": now - (credit - drawn)})
