"""The event log of a run: keyed appends with a gapless cursor, and reads from any cursor."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from doggedly.model.errors import InputError, SetupError
from doggedly.model.events import Event, SessionStarted, UsageRecorded
from doggedly.rules.text import storable
from doggedly.store.tables import events, runs

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
_PAGE = 2000
_MAX_KEY = 300


def lock(connection: sa.Connection, run: str) -> int:
    """Makes the run's other writers wait for this transaction, and returns the run's cursor."""
    cursor: int | None = connection.scalar(sa.select(runs.c.cursor).where(runs.c.id == run).with_for_update())
    if cursor is None:
        raise InputError(f"the store has no run {run!r}. Every worker and client needs the same DOGGEDLY_STORE.")
    return cursor


def append(connection: sa.Connection, run: str, keyed: Mapping[str, Event]) -> int:
    """Adds the events whose keys are new, and returns the run's cursor."""
    cursor = lock(connection, run)
    keyed = {_key(key): event for key, event in keyed.items()}
    keys = list(keyed)
    known: set[str] = set()
    for start in range(0, len(keys), _PAGE):
        page = events.c.key.in_(keys[start : start + _PAGE])
        known.update(connection.scalars(sa.select(events.c.key).where(events.c.run == run, page)))
    new = {key: event for key, event in keyed.items() if key not in known}
    if not new:
        return cursor
    rows = [
        {"run": run, "cursor": n, "key": key, "type": event.type, "body": _body(event)}
        for n, (key, event) in enumerate(new.items(), cursor + 1)
    ]
    connection.execute(sa.insert(events), rows)
    calls = [event.usage for event in new.values() if isinstance(event, UsageRecorded)]
    totals = {
        "cursor": cursor + len(new),
        "usd": runs.c.usd + sum(call.usd or 0 for call in calls),
        "tokens": runs.c.tokens + sum(call.tokens for call in calls),
        "sessions": runs.c.sessions + sum(isinstance(e, SessionStarted) and not e.resumed for e in new.values()),
    }
    connection.execute(sa.update(runs).where(runs.c.id == run).values(totals))
    return cursor + len(new)


def read(
    connection: sa.Connection, run: str, after: int, until: int, types: Collection[str] | None = None
) -> Iterator[Event]:
    """The events with `after < cursor <= until`, in order."""
    query = sa.select(events.c.cursor, events.c.body).where(events.c.run == run).order_by(events.c.cursor)
    if types is not None:
        query = query.where(events.c.type.in_(types))
    for start in range(max(after, 0), until, _PAGE):
        window = events.c.cursor.between(start + 1, min(start + _PAGE, until))
        yield from map(_event, connection.execute(query.where(window)).all())


def last(
    connection: sa.Connection, run: str, type: str, count: int, key_prefixes: Collection[str] | None = None
) -> list[Event]:
    """The latest events of one type, oldest first."""
    query = sa.select(events.c.cursor, events.c.body).where(events.c.run == run, events.c.type == type)
    if key_prefixes is not None:
        query = query.where(sa.or_(sa.false(), *(events.c.key.startswith(p, autoescape=True) for p in key_prefixes)))
    return [_event(row) for row in connection.execute(query.order_by(events.c.cursor.desc()).limit(count))][::-1]


def _key(key: str) -> str:
    """A key can hold an agent's id for a model call, which may be any text."""
    fits = len(key) <= _MAX_KEY and key.isprintable()
    return key if fits else hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


def _body(event: Event) -> str:
    try:
        return event.model_dump_json(exclude={"cursor"})
    except ValueError:  # A lone surrogate, as in a file name that is not UTF-8.
        return storable(json.dumps(event.model_dump(exclude={"cursor"}), ensure_ascii=False, default=str))


def _event(row: sa.Row[int, str]) -> Event:
    try:
        event = _EVENT.validate_json(row.body)
    except ValidationError as error:
        raise SetupError(
            f"cannot read the run's event {row.cursor}. If a newer Doggedly wrote it, upgrade this one."
        ) from error
    event.cursor = row.cursor
    return event
