"""Sessions in the store: how to carry one on, its result once it has one, and the notes that it left."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import sqlalchemy as sa

from doggedly.core.text import storable
from doggedly.model.agents import Step
from doggedly.model.events import Event, SessionEnded, SessionStarted, StepRecorded
from doggedly.model.payloads.requests import SessionResult
from doggedly.model.task.limits import SessionUsage, Spent
from doggedly.store import event_log, ledger, snapshots
from doggedly.store.database import Database
from doggedly.store.tables import notes, sessions

_NOTES = sa.select(notes.c.cursor, notes.c.text).order_by(notes.c.cursor.desc()).limit(sa.bindparam("count"))
_NOTES = _NOTES.where(notes.c.run == sa.bindparam("run"), notes.c.name == sa.bindparam("name"))


@dataclass(frozen=True)
class SessionRow:
    """A session that has been begun."""

    start: str
    conversation: str | None
    result: SessionResult | None
    used: SessionUsage = field(default_factory=SessionUsage)
    holder: str = ""


class Superseded(Exception):
    """Another attempt has taken the session over, or has finished it."""


class Sessions:
    def __init__(self, db: Database, run: str, holder: str = "") -> None:
        """`holder` names an attempt. Of a session's attempts, only the last to begin may say how it went."""
        self._db, self._run, self._holder = db, run, holder

    def get(self, id: str) -> SessionRow | None:
        with self._db.reading() as connection:
            row = connection.execute(sa.select(sessions).where(self._is(id))).first()
        if row is None:
            return None
        result = SessionResult.model_validate_json(row.result) if row.result else None
        return SessionRow(
            row.start, row.conversation, result, SessionUsage.model_validate_json(row.used or "{}"), row.holder or ""
        )

    def begin(self, key: str, event: SessionStarted, most: float = math.inf) -> bool:
        """Records a session's start. False if the run has had `most` sessions already.

        A session is counted once, even if a lost worker's attempt and its retry both take it for new.
        """
        with self._db.writing() as connection:
            event_log.lock(connection, self._run)
            known = connection.scalar(sa.select(sessions.c.id).where(self._is(event.session))) is not None
            if not known and ledger.spent(connection, self._run).sessions >= most:
                return False
            event_log.append(connection, self._run, {key: event.model_copy(update={"resumed": known})})
            if not known:
                connection.execute(sa.insert(sessions).values(run=self._run, id=event.session, start=event.commit))
            unfinished = sa.update(sessions).where(self._is(event.session), sessions.c.result.is_(None))
            if not connection.execute(unfinished.values(holder=self._holder)).rowcount:
                raise Superseded(f"an earlier attempt has just finished session {event.session}")
        return True

    def report(self, id: str, keyed: Mapping[str, Event], used: SessionUsage) -> Spent:
        """Stores a running session's events, and says what the run has spent with them."""
        with self._db.writing() as connection:
            cursor = event_log.append(connection, self._run, keyed)
            connection.execute(sa.update(sessions).where(self._held(id)).values(used=used.model_dump_json()))
            spent = ledger.spent(connection, self._run)
        snapshots.keep_up(self._db, self._run, cursor, len(keyed))
        return spent

    def steps(self, ids: Collection[str], count: int) -> list[Step]:
        """The latest steps of these sessions, oldest first."""
        with self._db.reading() as connection:
            found = event_log.last(connection, self._run, "step", count, key_prefixes=[f"{id}:" for id in ids])
        return [event.step for event in found if isinstance(event, StepRecorded)]

    def set_conversation(self, id: str, conversation: str | None) -> None:
        conversation = conversation and storable(conversation)
        with self._db.writing() as connection:
            connection.execute(sa.update(sessions).where(self._held(id)).values(conversation=conversation))

    def set_aside(self, key: str, event: SessionEnded) -> None:
        with self._db.writing() as connection:
            if self._holds(connection, event.session):
                event_log.append(connection, self._run, {key: event})

    def finish(self, event: SessionEnded, result: SessionResult, added: Mapping[str, str]) -> None:
        """Stores the result and the session's additions to the handoff files, all or nothing, and once."""
        with self._db.writing() as connection:
            if not self._holds(connection, event.session):
                raise Superseded(f"a later attempt has taken session {event.session} over")
            cursor = event_log.append(connection, self._run, {f"{event.session}:end": event})
            unfinished = sa.update(sessions).where(self._is(event.session), sessions.c.result.is_(None))
            if connection.execute(unfinished.values(result=result.model_dump_json())).rowcount and added:
                rows = [
                    {"run": self._run, "name": name, "cursor": cursor, "text": storable(text)}
                    for name, text in added.items()
                ]
                connection.execute(sa.insert(notes), rows)

    def notes(self, counts: Mapping[str, int]) -> dict[str, list[tuple[int, str]]]:
        """For each file, that many of the latest additions with their cursors, oldest first."""
        with self._db.reading() as connection:
            found = {
                name: connection.execute(_NOTES, {"run": self._run, "name": name, "count": count}).all()
                for name, count in counts.items()
            }
        return {name: [(row.cursor, row.text) for row in reversed(rows)] for name, rows in found.items()}

    def _is(self, id: str) -> sa.ColumnElement[bool]:
        return sa.and_(sessions.c.run == self._run, sessions.c.id == id)

    def _held(self, id: str) -> sa.ColumnElement[bool]:
        return sa.and_(self._is(id), sessions.c.holder == self._holder)

    def _holds(self, connection: sa.Connection, id: str) -> bool:
        event_log.lock(connection, self._run)
        return connection.scalar(sa.select(sessions.c.id).where(self._held(id))) is not None
