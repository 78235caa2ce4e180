"""The routes that read a run's transcript: pages, search and the live stream."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Annotated, Literal

from fastapi import APIRouter, Header, HTTPException, Path, Query
from sse_starlette import EventSourceResponse, ServerSentEvent

from doggedly.model.events import Event
from doggedly.model.views.timeline import Scope, Timeline
from doggedly.store.runs import Store
from doggedly.views.markup import markup
from doggedly.views.projections.timeline import scope_of
from doggedly.views.transcript import row_of
from doggedly.web.queries import Dashboard, DashboardQueries, RunId
from doggedly.web.schemas import MAX_CURSOR, Before, Cursor, Found, Limit, Rows, ShownRow, Words

MAX_STREAMS = 100
_POLL_SECONDS = 0.25
_STREAM_PAGE = 500

After = Annotated[int | None, Query(ge=0, le=MAX_CURSOR)]

router = APIRouter(prefix="/runs/{run}", tags=["read"])


@router.get("/rows/recent")
def recent_rows(
    run: RunId, dashboard: Dashboard, before: Before = None, after: After = None, limit: Limit = 200
) -> Rows:
    """The transcript of the last `limit` events, or of those just before or after a cursor."""
    return _rows(dashboard.store, run, None, before, after, limit)


@router.get("/visits/{visit}/rows")
def visit_rows(
    run: RunId, dashboard: Dashboard, visit: str, before: Before = None, after: After = None, limit: Limit = 200
) -> Rows:
    """As `rows/recent`, for one visit, named by its `first`, or for one session."""
    return _rows(dashboard.store, run, visit, before, after, limit)


@router.get("/rows/find")
def find(
    run: RunId,
    dashboard: Dashboard,
    kind: Literal["text", "failure", "question"] = "text",
    q: Words = "",
    after: Cursor = 0,
    visit: str | None = None,
) -> Found:
    """The next row beyond `after` that holds the text `q`, or is of a kind. At the end it goes on from the start."""
    store, wanted = dashboard.store, q.strip().casefold()
    scope = _scope(run, None if visit is None else store.timeline(run), visit)
    # The store holds JSON, in which only letters and digits are sure to stand as they do in a row.
    word = "error" if kind == "failure" else max(re.findall("[a-z0-9]+", wanted), key=len, default="")
    type = "question.asked" if kind == "question" else ""
    later = scope.model_copy(update={"first": max(scope.first, after + 1)})
    earlier = scope.model_copy(update={"last": min(scope.last or after, after)})
    for part in (later, earlier):
        for row in filter(None, (row_of(event, whole=True) for event in _all_within(store, run, part, type, word))):
            holds_text = wanted in f"{row.tool or ''} {row.title}\n{row.text}".casefold()
            if holds_text and (kind != "failure" or row.tone == "bad"):
                return Found(cursor=row.cursor)
    return Found(cursor=None)


@router.get("/rows/{cursor}")
def whole_row(run: RunId, dashboard: Dashboard, cursor: Annotated[int, Path(ge=1, le=MAX_CURSOR)]) -> ShownRow:
    """One row with all of its text."""
    if not (rows := _shown(filter(None, [dashboard.store.event(run, cursor)]), whole=True)):
        raise HTTPException(404, f"run {run} has no row {cursor}.")
    return rows[0]


@router.get("/stream", response_class=EventSourceResponse)
async def stream(
    run: RunId,
    dashboard: Dashboard,
    after: Cursor = 0,
    visit: str | None = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=MAX_CURSOR)] = None,
) -> EventSourceResponse:
    """Server-sent events: a `row` for each row beyond the cursor, and a `cursor` whenever it has caught up.

    An event's id is its cursor, and `Last-Event-ID` beats `after`. It stays open after the run's end, for a resume.
    """
    if dashboard.streams >= MAX_STREAMS:
        raise HTTPException(429, f"{MAX_STREAMS} streams are open. Close one.")
    timeline = None if visit is None else await asyncio.to_thread(dashboard.store.timeline, run)
    _scope(run, timeline, visit)
    return EventSourceResponse(_follow(dashboard, run, timeline, visit, last_event_id or after), send_timeout=60)


async def _follow(
    dashboard: DashboardQueries, run: str, timeline: Timeline | None, visit: str | None, after: int
) -> AsyncIterator[ServerSentEvent]:
    def page(after: int, until: int) -> tuple[list[ShownRow], int]:
        scope = _scope(run, timeline and dashboard.store.timeline(run, timeline), visit)
        scope.first = max(scope.first, after + 1)
        scope.last = min(scope.last or until, until)
        found = dashboard.store.within(run, scope, _STREAM_PAGE, newest=False)
        return _shown(found), found[-1].cursor if len(found) == _STREAM_PAGE else until

    dashboard.streams += 1
    try:
        yield ServerSentEvent(retry=1000)
        while until := await asyncio.to_thread(dashboard.store.cursor, run):  # It is 0 once the run is forgotten.
            while after < until:
                rows, after = await asyncio.to_thread(page, after, until)
                for row in rows:
                    yield ServerSentEvent(row.model_dump_json(exclude_defaults=True), event="row", id=str(row.cursor))
                if after == until:
                    yield ServerSentEvent(str(after), event="cursor", id=str(after))
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        dashboard.streams -= 1


def _rows(store: Store, run: str, visit: str | None, before: int | None, after: int | None, limit: int) -> Rows:
    cursor = store.cursor(run)
    scope = _scope(run, None if visit is None else store.timeline(run), visit)
    scope.last = min(scope.last or cursor, cursor, cursor if before is None else before - 1)
    if after is None:
        found = store.within(run, scope, limit + 1, newest=True)
        return Rows(rows=_shown(found[-limit:]), before=found[1].cursor if len(found) > limit else None, cursor=cursor)
    found = store.within(run, scope.model_copy(update={"first": max(scope.first, after + 1)}), limit + 1, newest=False)
    return Rows(
        rows=_shown(found[:limit]),
        before=after + 1 if after >= scope.first else None,
        after=found[limit - 1].cursor if len(found) > limit else None,
        cursor=cursor,
    )


def _shown(events: Iterable[Event], *, whole: bool = False) -> list[ShownRow]:
    rows = filter(None, (row_of(event, whole=whole) for event in events))
    return [ShownRow(markup=markup(row.text) if row.kind in ("say", "think") else None, **dict(row)) for row in rows]


def _all_within(store: Store, run: str, scope: Scope, type: str, word: str) -> Iterator[Event]:
    while page := store.within(run, scope, _STREAM_PAGE, newest=False, type=type, word=word):
        yield from page
        scope = scope.model_copy(update={"first": page[-1].cursor + 1})


def _scope(run: str, timeline: Timeline | None, visit: str | None) -> Scope:
    if timeline is None or visit is None:
        return Scope()
    if (scope := scope_of(timeline, visit)) is None:
        raise HTTPException(404, f"run {run} has no such visit or session.")
    return scope
