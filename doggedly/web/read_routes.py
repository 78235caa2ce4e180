"""The routes that read runs."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from doggedly.client.forks import points_of
from doggedly.host.stack.connect import stack_status
from doggedly.model.events import CheckEnded, SpinDetected
from doggedly.model.payloads.forks import Point
from doggedly.model.payloads.run import RunStatus
from doggedly.model.views.run import RunView
from doggedly.model.views.timeline import CheckResult, NodeVisit, Scope, SpinWarning
from doggedly.views.outcome import outcome
from doggedly.views.projections.spans import SPAN_TYPES, spans
from doggedly.views.projections.timeline import check_result, has_failed, spin_warning
from doggedly.views.wording import event_line
from doggedly.web import reading
from doggedly.web.queries import Dashboard, RunId
from doggedly.web.schemas import (
    Before,
    Bootstrap,
    Card,
    Cursor,
    Definition,
    Entry,
    Limit,
    Listed,
    Runs,
    ShownVisit,
    Spans,
    Summary,
    Visits,
    Words,
)

router = APIRouter(tags=["read"])


@router.get("/runs")
def runs(
    dashboard: Dashboard,
    q: Words = "",
    status: RunStatus | Literal["needs_you", "all"] = "all",
    limit: Limit = 100,
    offset: Cursor = 0,
) -> Runs:
    """Newest first. Each word of `q` must occur in the id, name, agent, strategy, tags or repository."""
    found = [view for view in dashboard.views() if _has_words(q, *_searched_in(view))]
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


def _has_words(search: str, *texts: str) -> bool:
    text = " ".join(texts).casefold()
    return all(word in text for word in search.casefold().split())


def _searched_in(view: RunView) -> list[str]:
    return [view.id, view.name, view.agent, view.strategy, *view.tags, view.origin.repo if view.origin else ""]


def _filed_under(view: RunView) -> list[str]:
    return ["all", view.status, *(["needs_you"] if view.questions or view.status == "paused" else [])]


@router.get("/inbox")
def inbox(dashboard: Dashboard) -> list[Card]:
    """The open questions and the paused runs, oldest first."""
    return dashboard.cards(dashboard.open_views())


@router.get("/runs/{run}/bootstrap")
def bootstrap(run: RunId, dashboard: Dashboard) -> Bootstrap:
    return dashboard.bootstrap(run)


@router.get("/runs/{run}/task")
def task(run: RunId, dashboard: Dashboard) -> Any:
    """What the run was started with."""
    return dashboard.store.definition(run)[0]


@router.get("/runs/{run}/definition")
def definition(run: RunId, dashboard: Dashboard) -> Definition:
    """The same for a page: the prompt, the source files and the rest."""
    return reading.definition(dashboard.store.definition(run)[0])


@router.get("/runs/{run}/summary")
def summary(run: RunId, dashboard: Dashboard, offset: Cursor = 0, limit: Limit = 50) -> Summary:
    """A page of what agents said of the accepted work, and what the final review sent back."""
    return reading.summary(dashboard.store, dashboard.store.view(run), offset, limit)


@router.get("/runs/{run}/points")
def points(run: RunId, dashboard: Dashboard) -> list[Point]:
    """Where a fork can start."""
    return points_of(dashboard.reader, run)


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


@router.get("/runs/{run}/visits")
def visits(
    run: RunId, dashboard: Dashboard, node: str | None = None, q: Words = "", offset: Cursor = 0, limit: Limit = 100
) -> Visits:
    """The latest attempts, visits and calls, oldest first: all, or those of one goal, state or phase.

    `offset` counts from the newest. `q` searches their names and outcomes, and `failed` finds all that failed.
    """
    found = dashboard.store.timeline(run).visits
    if node is not None:
        within = {node}
        goals = dashboard.store.view(run).goals
        for goal in goals:  # A group comes before its goals.
            if goal.parent_id in within:
                within.add(goal.id)
        found = [v for v in found if v.node in within or (v.kind == "state" and v.node.startswith(f"{node}."))]
    found = [v for v in found if _has_words(q, v.node, v.label, v.outcome, "failed" if _has_failed(v) else "")]
    page = found[::-1][offset:][:limit][::-1]
    return Visits(visits=[ShownVisit(failed=_has_failed(visit), **dict(visit)) for visit in page], total=len(found))


def _has_failed(visit: NodeVisit) -> bool:
    """A state's outcome is the name of its exit."""
    return visit.kind != "state" and has_failed(visit.outcome)


@router.get("/runs/{run}/checks")
def checks(run: RunId, dashboard: Dashboard, before: Before = None, limit: Limit = 200) -> list[CheckResult]:
    """The latest verdicts, or those before a cursor, oldest first."""
    found = dashboard.store.within(run, Scope(last=before and before - 1), limit, newest=True, type="check.ended")
    return [check_result(event) for event in found if isinstance(event, CheckEnded)]


@router.get("/runs/{run}/spins")
def spins(run: RunId, dashboard: Dashboard, before: Before = None, limit: Limit = 200) -> list[SpinWarning]:
    """As `checks`, for spin warnings."""
    found = dashboard.store.within(run, Scope(last=before and before - 1), limit, newest=True, type="spin.detected")
    return [spin_warning(event) for event in found if isinstance(event, SpinDetected)]


@router.get("/runs/{run}/timeline")
def timeline(run: RunId, dashboard: Dashboard, q: Words = "", offset: Cursor = 0, limit: Limit = 200) -> Spans:
    """Where the time went, oldest first: sessions, checks, set-up, commands and waits."""
    store, now = dashboard.store, datetime.now(UTC)
    found = spans(store.events(run, types=SPAN_TYPES), now)
    totals = defaultdict[str, float](float)
    for span in found:
        totals[span.kind] += ((span.ended_at or now) - span.started_at).total_seconds()
    found = [span for span in found if _has_words(q, span.kind, span.label, "failed" if span.failed else "")]
    page, sessions = found[offset:][:limit], store.timeline(run).sessions
    # A session that was set aside has several spans, and its figures go with the first.
    begun = {span.cursor: sessions[span.session] for span in page if span.session and span.session in sessions}
    own = {cursor: session for cursor, session in begun.items() if session.first == cursor}
    return Spans(spans=page, total=len(found), sessions=own, seconds=totals, now=now)
