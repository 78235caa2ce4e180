"""What a run has spent. Sessions read it, so that one budget holds across parallel work and crashes."""

import time

import sqlalchemy as sa

from doggedly.model.limits import Spent
from doggedly.store import log
from doggedly.store.database import Database
from doggedly.store.tables import runs

_CREDIT_SECONDS = 6


def spent(connection: sa.Connection, run: str) -> Spent:
    totals = sa.select(runs.c.usd, runs.c.tokens, runs.c.seconds, runs.c.sessions).where(runs.c.id == run)
    return Spent(**connection.execute(totals).one()._asdict())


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
            log.lock(connection, self._run)
            mine, now = runs.c.id == self._run, time.time()
            credit = min(
                abs(now - connection.execute(sa.select(runs.c.clock).where(mine)).scalar_one()), _CREDIT_SECONDS
            )
            drawn = min(seconds, credit)
            counted = {"seconds": runs.c.seconds + drawn, "clock": now - (credit - drawn)}
            connection.execute(sa.update(runs).where(mine).values(counted))
