"""The event log of a run: keyed appends with a gapless cursor, and reads from any cursor."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from doggedly.core.text import storable
from doggedly.model.errors import InputError, SetupError
from doggedly.model.events import Event, QuestionAsked, SessionStarted, UsageRecorded
from doggedly.model.views.timeline import Scope
from doggedly.store.tables import events, runs

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
_PAGE = 2000
_MAX_KEY = 300

# Every write runs these, and building a statement costs more than SQLite takes to run it.
_RUN = sa.bindparam("of_run", type_=sa.String)
_CURSOR = sa.select(runs.c.cursor).where(runs.c.id == _RUN)
_LOCK = _CURSOR.with_for_update()
_KNOWN = sa.select(events.c.key).where(events.c.run == _RUN, events.c.key.in_(sa.bindparam("keys", expanding=True)))
_INSERT = sa.insert(events)
_ADD = sa.update(runs).where(runs.c.id == _RUN)
_ADD = _ADD.values(
    {name: runs.c[name] + sa.bindparam(f"more_{name}") for name in ("cursor", "usd", "tokens", "sessions")}
)
_LATEST = sa.select(events.c.cursor, events.c.body).where(events.c.run == _RUN, events.c.type == sa.bindparam("type"))
_LATEST = _LATEST.order_by(events.c.cursor.desc()).limit(sa.bindparam("count"))


def cursor_of(connection: sa.Connection, run: str) -> int:
    return connection.scalar(_CURSOR, {"of_run": run}) or 0


def lock(connection: sa.Connection, run: str) -> int:
    """Makes the run's other writers wait for this transaction, and returns the run's cursor."""
    cursor: int | None = connection.scalar(_LOCK, {"of_run": run})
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
        known.update(connection.scalars(_KNOWN, {"of_run": run, "keys": keys[start : start + _PAGE]}))
    new = {key: event for key, event in keyed.items() if key not in known}
    if not new:
        return cursor
    rows = [
        {"run": run, "cursor": n, "key": key, "type": event.type, "body": _body(event), **_subjects(event)}
        for n, (key, event) in enumerate(new.items(), cursor + 1)
    ]
    connection.execute(_INSERT, rows)
    calls = [event.usage for event in new.values() if isinstance(event, UsageRecorded)]
    totals = {
        "more_cursor": len(new),
        "more_usd": float(sum(call.usd or 0 for call in calls)),
        "more_tokens": sum(call.tokens for call in calls),
        "more_sessions": sum(isinstance(e, SessionStarted) and not e.resumed for e in new.values()),
    }
    connection.execute(_ADD, {"of_run": run, **totals})
    return cursor + len(new)


def read(
    connection: sa.Connection, run: str, after: int, until: int, types: Collection[str] | None = None
) -> Iterator[Event]:
    """The events with `after < cursor <= until`, in order."""
    query = sa.select(events.c.cursor, events.c.body).where(events.c.run == run).order_by(events.c.cursor)
    while after < until:
        wanted = events.c.cursor.between(after + 1, until)
        if types is not None:
            # Ordered by the bare column, the database would walk all the run's rows and not the index of types.
            typed = sa.select(events.c.cursor).where(events.c.run == run, events.c.type.in_(types), wanted)
            wanted = events.c.cursor.in_(typed.order_by(events.c.cursor + 0).limit(_PAGE).correlate(None))
        page = connection.execute(query.where(wanted).limit(_PAGE)).all()
        yield from map(_event, page)
        after = page[-1].cursor if len(page) == _PAGE else until


def within(
    connection: sa.Connection, run: str, scope: Scope, count: int, *, newest: bool, type: str = "", word: str = ""
) -> list[Event]:
    """The first or the newest events of a scope, oldest first. Usage is left out, and so are steps without `word`."""
    query = sa.select(events.c.cursor, events.c.body).where(events.c.run == run, events.c.type != "usage")
    query = query.where(events.c.cursor >= scope.first)
    if type:
        query = query.where(events.c.type == type)
    if word:
        query = query.where(sa.or_(events.c.type != "step", events.c.body.icontains(word, autoescape=True)))
    if scope.last is not None:
        query = query.where(events.c.cursor <= scope.last)
    if scope.sessions or scope.goal:
        of_goal = sa.and_(events.c.goal == scope.goal, events.c.session.is_(None)) if scope.goal else sa.false()
        query = query.where(sa.or_(events.c.session.in_(scope.sessions), of_goal))
    query = query.order_by(events.c.cursor.desc() if newest else events.c.cursor).limit(count)
    return sorted(map(_event, connection.execute(query)), key=lambda event: event.cursor)


def last(
    connection: sa.Connection, run: str, type: str, count: int, key_prefixes: Collection[str] | None = None
) -> list[Event]:
    """The latest events of one type, oldest first."""
    query = _LATEST
    if key_prefixes is not None:
        query = query.where(sa.or_(sa.false(), *(events.c.key.startswith(p, autoescape=True) for p in key_prefixes)))
    return [_event(row) for row in connection.execute(query, {"of_run": run, "type": type, "count": count})][::-1]


def _key(key: str) -> str:
    """A key that fits its column. One can hold an agent's id for a model call, which may be any text."""
    fits = len(key) <= _MAX_KEY and key.isprintable()
    return key if fits else hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


def _subjects(event: Event) -> dict[str, str | None]:
    goal = event.question.goal if isinstance(event, QuestionAsked) else getattr(event, "goal", None)
    session = getattr(event, "session", None)
    return {"session": session and storable(session), "goal": goal and storable(goal)}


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
