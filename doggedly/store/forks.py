"""Copies what a fork or a merge inherits into its own record, so that it outlives its parents."""

import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime

import sqlalchemy as sa

from doggedly.core.goals.handoff import FAILURES, failure_lines
from doggedly.model.events import AttemptRejected, Event, OrderGiven
from doggedly.model.payloads.forks import Parent
from doggedly.store import event_log
from doggedly.store.database import Database
from doggedly.store.tables import notes, saves


def next_save(db: Database, run: str, since: int) -> int | None:
    """The cursor of the first state that was saved at `since` or later."""
    query = sa.select(sa.func.min(saves.c.cursor)).where(saves.c.run == run, saves.c.cursor >= since)
    with db.reading() as connection:
        cursor: int | None = connection.scalar(query)
    return cursor


def inherit(db: Database, run: str, parents: Sequence[Parent]) -> None:
    """Gives `run` its parents' notes, failures and run-wide steers: by time, and each once. Idempotent."""
    texts: dict[tuple[str, int], str] = {}
    steers: dict[str, Event] = {}
    with db.reading() as connection:
        for parent in parents:
            texts |= {(name, place): text for name, place, text in _notes(connection, parent)}
            for order in event_log.read(connection, parent.run, 0, parent.cursor, ["order"]):
                if isinstance(order, OrderGiven) and order.kind == "steer" and order.session is None:
                    steers[f"steer:{_place(order.at, order.text)}"] = order
    with db.writing() as connection:
        event_log.append(connection, run, dict(sorted(steers.items(), key=lambda item: item[1].at)))
        connection.execute(sa.delete(notes).where(notes.c.run == run, notes.c.cursor < 0))
        if texts:
            rows = [{"run": run, "name": name, "cursor": place, "text": text} for (name, place), text in texts.items()]
            connection.execute(sa.insert(notes), rows)


def _notes(connection: sa.Connection, parent: Parent) -> Iterator[tuple[str, int, str]]:
    times = {}
    for event in event_log.read(connection, parent.run, 0, parent.cursor, ["session.ended", "attempt.rejected"]):
        times[event.cursor] = event.at
        if isinstance(event, AttemptRejected):
            text = failure_lines(event)
            yield FAILURES, _place(event.at, text), text
    for row in connection.execute(sa.select(notes).where(notes.c.run == parent.run, notes.c.cursor <= parent.cursor)):
        yield row.name, row.cursor if row.cursor < 0 else _place(times[row.cursor], row.text), row.text


def _place(at: datetime, text: str) -> int:
    """The cursor of an inherited note: below 0, in order of time, and the same in every run that inherits it."""
    return round(at.timestamp() * 1000) * 10**6 + zlib.crc32(text.encode(errors="replace")) % 10**6 - 2**63
