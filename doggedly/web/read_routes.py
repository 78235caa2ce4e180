"""The routes that read runs."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, HTTPException, Path, Query
from sse_starlette import EventSourceResponse, ServerSentEvent

from doggedly.client.forks import points_of
from doggedly.host.stack.connect import stack_status
from doggedly.model.payloads.forks import Point
from doggedly.model.payloads.run import RunStatus
from doggedly.model.views.run import RunView
from doggedly.model.views.timeline import Scope, Timeline
from doggedly.views.outcome import outcome
from doggedly.views.projections.timeline import scope_of
from doggedly.views.transcript import Row, row_of
from doggedly.views.wording import event_line
from doggedly.web.queries import Dashboard, DashboardQueries, RunId
from doggedly.web.schemas import Bootstrap, Card, Entry, Listed, Patch, Rows, Runs, Visits
from doggedly.workspace.hub import cut_notice

MAX_STREAMS = 100
MAX_PATCH_BYTES = 500_000
_MAX_CURSOR = 2**53
_POLL_SECONDS = 0.25
_STREAM_PAGE = 500

Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[int, Query(ge=0, le=_MAX_CURSOR)]
Before = Annotated[int | None, Query(ge=1, le=_MAX_CURSOR)]

router = APIRouter(tags=["read"])


@router.get("/runs")
def runs(
    dashboard: Dashboard,
    q: Annotated[str, Query(max_length=200)] = "",
    status: RunStatus | Literal["needs_you", "all"] = "all",
    limit: Limit = 100,
    offset: Cursor = 0,
) -> Runs:
    """Newest first. Each word of `q` must occur in the id, name, agent, strategy, tags or repository."""
    found = [view for view in dashboard.views() if _has_words(view, q)]
    fitting = [view for view in found if status in _filed_under(view)]
    return Runs(
        runs=[
            Listed(needs_you="needs_you" in _filed_under(view), badge=outcome(view, brief=True), **dict(view))
            for view in fitting[offset:][:limit]
        ],
        total=len(fitting),
        counts=Counter(name for view in found for name in _filed_under(view)),
        asleep=not stack_status(dashboard.reader.settings).running,
    )


def _has_words(view: RunView, search: str) -> bool:
    text = " ".join(
        [view.id, view.name, view.agent, view.strategy, *view.tags, view.origin.repo if view.origin else ""]
    )
    return all(word in text.casefold() for word in search.casefold().split())


def _filed_under(view: RunView) -> list[str]:
    return ["all", view.status, *(["needs_you"] if view.questions or view.status == "paused" else [])]


@router.get("/inbox")
def inbox(dashboard: Dashboard) -> list[Card]:
    """The open questions and the paused runs, oldest first."""
    return dashboard.cards(dashboard.views())


@router.get("/runs/{run}/bootstrap")
def bootstrap(run: RunId, dashboard: Dashboard) -> Bootstrap:
    return dashboard.bootstrap(run)


@router.get("/runs/{run}/task")
def task(run: RunId, dashboard: Dashboard) -> Any:
    """What the run was started with."""
    return dashboard.store.definition(run)[0]


@router.get("/runs/{run}/points")
def points(run: RunId, dashboard: Dashboard) -> list[Point]:
    """Where a fork can start."""
    return points_of(dashboard.reader, run)


@router.get("/runs/{run}/diff")
def diff(run: RunId, dashboard: Dashboard, goal: str | None = None, session: str | None = None) -> Patch:
    """The accepted work. With `goal` or `session`, that attempt's or call's, accepted or not."""
    patch = dashboard.reader.diff(run, goal, False, session, MAX_PATCH_BYTES)
    kept = patch.removesuffix(cut_notice(MAX_PATCH_BYTES))
    return Patch(patch=kept, cut=kept != patch)


@router.get("/runs/{run}/events")
def events(
    run: RunId,
    dashboard: Dashboard,
    after: Cursor = 0,
    limit: Limit = 200,
    type: Annotated[list[str] | None, Query(max_length=50)] = None,
    raw: bool = False,
) -> list[Entry]:
    """The events beyond the cursor `after`, a line each. Only `raw` adds their payloads."""
    types = type and [name for name in type if name.isprintable()]
    return [
        Entry(cursor=e.cursor, at=e.at, type=e.type, line=event_line(e), payload=e.model_dump() if raw else None)
        for e in islice(dashboard.store.events(run, after, types), limit)
    ]


@router.get("/runs/{run}/rows/recent")
def recent_rows(run: RunId, dashboard: Dashboard, before: Before = None, limit: Limit = 200) -> Rows:
    """The transcript of the last `limit` events, or of those before the cursor `before`."""
    return _rows(dashboard, run, None, before, limit)


@router.get("/runs/{run}/rows/{cursor}")
def whole_row(run: RunId, dashboard: Dashboard, cursor: Annotated[int, Path(ge=1, le=_MAX_CURSOR)]) -> Row:
    """One row with all of its text."""
    event = dashboard.store.event(run, cursor)
    if not (row := event and row_of(event, whole=True)):
        raise HTTPException(404, f"run {run} has no row {cursor}.")
    return row


@router.get("/runs/{run}/visits")
def visits(run: RunId, dashboard: Dashboard, node: str | None = None, limit: Limit = 100) -> Visits:
    """The latest attempts, visits and calls, oldest first: all, or those of one goal, state or phase."""
    found = dashboard.store.timeline(run).visits
    if node is not None:
        within = {node}
        goals = dashboard.store.view(run).goals
        for goal in goals:  # A group comes before its goals.
            if goal.parent_id in within:
                within.add(goal.id)
        found = [v for v in found if v.node in within or (v.kind == "state" and v.node.startswith(f"{node}."))]
    return Visits(visits=found[-limit:], total=len(found))


@router.get("/runs/{run}/visits/{visit}/rows")
def visit_rows(run: RunId, dashboard: Dashboard, visit: str, before: Before = None, limit: Limit = 200) -> Rows:
    """As `rows/recent`, for one visit, named by its `first`, or for one session."""
    return _rows(dashboard, run, visit, before, limit)


@router.get("/runs/{run}/stream", response_class=EventSourceResponse)
async def stream(
    run: RunId,
    dashboard: Dashboard,
    after: Cursor = 0,
    visit: str | None = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=_MAX_CURSOR)] = None,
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
    def page(after: int, until: int) -> tuple[list[Row], int]:
        scope = _scope(run, timeline and dashboard.store.timeline(run, timeline), visit)
        scope.first = max(scope.first, after + 1)
        scope.last = min(scope.last or until, until)
        found = dashboard.store.within(run, scope, _STREAM_PAGE, newest=False)
        return list(filter(None, map(row_of, found))), found[-1].cursor if len(found) == _STREAM_PAGE else until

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


def _rows(dashboard: DashboardQueries, run: str, visit: str | None, before: int | None, limit: int) -> Rows:
    cursor = dashboard.store.cursor(run)
    scope = _scope(run, None if visit is None else dashboard.store.timeline(run), visit)
    scope.last = min(scope.last or cursor, cursor, cursor if before is None else before - 1)
    found = dashboard.store.within(run, scope, limit + 1, newest=True)
    rows = list(filter(None, map(row_of, found[-limit:])))
    return Rows(rows=rows, before=found[1].cursor if len(found) > limit else None, cursor=cursor)


def _scope(run: str, timeline: Timeline | None, visit: str | None) -> Scope:
    if timeline is None or visit is None:
        return Scope()
    if (scope := scope_of(timeline, visit)) is None:
        raise HTTPException(404, f"run {run} has no such visit or session.")
    return scope
