"""Runs in the store: their definition, events, saved state and view."""

import json
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from doggedly.model.errors import InputError
from doggedly.model.events import Event
from doggedly.model.payloads.run import RunOptions, RunState
from doggedly.model.views.run import RunView
from doggedly.model.views.timeline import Scope, Timeline
from doggedly.store import event_log, saves, snapshots
from doggedly.store.database import Database
from doggedly.store.tables import events, metadata, runs


class Store:
    def __init__(self, url: str) -> None:
        self.db = Database(url)

    def close(self) -> None:
        self.db.engine.dispose()

    def register(self, run: str, execution: str, task: Any, options: RunOptions, first: Mapping[str, Event]) -> bool:
        """Enters a new or resumed run with its first events. False if the id belongs to another run."""
        definition = {
            "execution": execution,
            "task": json.dumps(task),
            "launch": options.model_dump_json(exclude={"saved", "answers"}),
        }
        with self.db.writing(in_turn=True) as connection:
            owner = connection.scalar(sa.select(runs.c.execution).where(runs.c.id == run))
            if owner is None:
                connection.execute(sa.insert(runs).values(id=run, created=time.time(), **definition))
            elif owner == execution or options.saved is not None:
                connection.execute(sa.update(runs).where(runs.c.id == run).values(definition))
            else:
                return False
            event_log.append(connection, run, first)
        return True

    def append(self, run: str, keyed: Mapping[str, Event], saved: RunState | None = None) -> None:
        """Adds the events whose keys are new, and in the same transaction the state that goes with them."""
        with self.db.writing() as connection:
            cursor = event_log.append(connection, run, keyed)
            if saved is not None:
                saves.write(connection, run, cursor, saved)
        snapshots.keep_up(self.db, run, cursor, len(keyed))

    def exists(self, run: str) -> bool:
        if not run.isprintable():
            return False
        with self.db.reading() as connection:
            return connection.scalar(sa.select(runs.c.id).where(runs.c.id == run)) is not None

    def find(self, prefix: str) -> str:
        """The id of the one run that has this id or prefix."""
        if self.exists(prefix):
            return prefix
        matches = [run for run in self.ids() if prefix and run.startswith(prefix)]
        if not matches:
            raise InputError(f"there is no run {prefix!r}. `doggedly list` shows the runs.")
        if len(matches) > 1:
            raise InputError(f"{prefix!r} fits several runs: {', '.join(matches[:5])}. Type more of the id.")
        return matches[0]

    def ids(self, limit: int | None = None) -> list[str]:
        """The ids of the runs, newest first."""
        with self.db.reading() as connection:
            return list(connection.scalars(sa.select(runs.c.id).order_by(runs.c.created.desc()).limit(limit)))

    def open_ids(self) -> list[str]:
        """The runs that have not ended, newest first. It reads only the index of their events."""

        def latest(type: str) -> sa.ColumnElement[int]:
            found = sa.select(sa.func.max(events.c.cursor)).where(events.c.run == runs.c.id, events.c.type == type)
            return sa.func.coalesce(found.scalar_subquery(), 0)

        ended = latest("run.ended")
        is_open = sa.and_(ended < runs.c.cursor, sa.or_(ended < latest("run.started"), ended < latest("run.status")))
        with self.db.reading() as connection:
            found = connection.execute(sa.select(runs.c.id, runs.c.created).where(is_open))
            return [row.id for row in sorted(found, key=lambda row: -row.created)]

    def cursors(self) -> dict[str, int]:
        """Each run's cursor, newest run first."""
        with self.db.reading() as connection:
            found = connection.execute(sa.select(runs.c.id, runs.c.cursor).order_by(runs.c.created.desc()))
            return {row.id: row.cursor for row in found}

    def definition(self, run: str) -> tuple[Any, RunOptions]:
        """The task as plain JSON, and the options that it was last started with."""
        with self.db.reading() as connection:
            row = connection.execute(sa.select(runs.c.task, runs.c.launch).where(runs.c.id == run)).one()
        return json.loads(row.task), RunOptions.model_validate_json(row.launch)

    def saved(self, run: str, until: int | None = None) -> RunState | None:
        """The latest saved state, or the one that held at the cursor `until`."""
        with self.db.reading() as connection:
            return saves.read(connection, run, until)

    def cursor(self, run: str) -> int:
        with self.db.reading() as connection:
            return event_log.cursor_of(connection, run)

    def events(self, run: str, after: int = 0, types: Collection[str] | None = None) -> Iterator[Event]:
        """The events stored so far beyond the cursor `after`, read a page at a time."""
        until = self.cursor(run)
        with self.db.reading() as connection:
            yield from event_log.read(connection, run, after, until, types)

    def event(self, run: str, cursor: int) -> Event | None:
        with self.db.reading() as connection:
            return next(event_log.read(connection, run, cursor - 1, cursor), None)

    def within(
        self, run: str, scope: Scope, count: int, *, newest: bool, type: str = "", word: str = ""
    ) -> list[Event]:
        with self.db.reading() as connection:
            return event_log.within(connection, run, scope, count, newest=newest, type=type, word=word)

    def latest(self, run: str, type: str, count: int) -> list[Event]:
        with self.db.reading() as connection:
            return event_log.last(connection, run, type, count)

    def view(self, run: str, since: RunView | None = None) -> RunView:
        """The run as it stands. A caller that keeps its last view passes it, and has it brought up to date in place."""
        return snapshots.VIEW.read(self.db, run, since)

    def timeline(self, run: str, since: Timeline | None = None) -> Timeline:
        """The run's sessions, visits, checks, spend and metrics. For `since`, see `view`."""
        return snapshots.TIMELINE.read(self.db, run, since)

    def delete(self, run: str) -> None:
        with self.db.erasing() as connection:
            for table in metadata.tables.values():
                connection.execute(sa.delete(table).where((runs.c.id if table is runs else table.c.run) == run))
