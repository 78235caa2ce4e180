"""A run's saved states. A large plan is stored once, and the states name it."""

import hashlib
import json
import zlib
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from doggedly.model.payloads.run import RunState
from doggedly.store.tables import saves

_PLAN, _STORED_AT = "added", "added_at"
_SHORTEST_PLAN = 20
"""In goals. A shorter one stays in the state."""


def write(connection: sa.Connection, run: str, cursor: int, state: RunState) -> None:
    progress = {place: _without_plan(connection, run, kept) for place, kept in state.progress.items()}
    body = zlib.compress(state.model_copy(update={"progress": progress}).model_dump_json().encode(), 1)
    connection.execute(sa.delete(saves).where(_at(run, cursor)))
    connection.execute(sa.insert(saves).values(run=run, cursor=cursor, body=body))


def read(connection: sa.Connection, run: str, until: int | None) -> RunState | None:
    query = sa.select(saves.c.body).where(saves.c.run == run, saves.c.cursor >= 0)
    query = query if until is None else query.where(saves.c.cursor <= until)
    if (body := connection.scalar(query.order_by(saves.c.cursor.desc()).limit(1))) is None:
        return None
    state = RunState.model_validate_json(zlib.decompress(body))
    for kept in state.progress.values():
        if isinstance(kept, dict) and isinstance(plan := kept.get(_PLAN), dict) and _STORED_AT in plan:
            found = connection.execute(sa.select(saves.c.body).where(_at(run, plan[_STORED_AT]))).scalar_one()
            kept[_PLAN] = json.loads(zlib.decompress(found))
    return state


def _without_plan(connection: sa.Connection, run: str, kept: Any) -> Any:
    if not (isinstance(kept, dict) and isinstance(plan := kept.get(_PLAN), list) and len(plan) >= _SHORTEST_PLAN):
        return kept
    text = to_json(plan)
    place = -1 - int.from_bytes(hashlib.sha256(text).digest()[:7])
    if connection.scalar(sa.select(saves.c.cursor).where(_at(run, place))) is None:
        connection.execute(sa.insert(saves).values(run=run, cursor=place, body=zlib.compress(text)))
    return kept | {_PLAN: {_STORED_AT: place}}


def _at(run: str, cursor: int) -> sa.ColumnElement[bool]:
    return sa.and_(saves.c.run == run, saves.c.cursor == cursor)
