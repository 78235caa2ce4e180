"""The projection of a run's events into its `Timeline`: sessions, visits, checks, spend and metrics."""

from collections.abc import Iterable
from functools import cached_property
from typing import TypeVar

from doggedly.core.terminal_output import as_printed
from doggedly.core.text import one_line
from doggedly.model import events as e
from doggedly.model.views.timeline import (
    CheckResult,
    MetricPoint,
    NodeVisit,
    Scope,
    SessionSpan,
    Spend,
    SpinWarning,
    Timeline,
)
from doggedly.views.projections.handlers import EventHandlers

TIMELINE_VERSION = 3
"""Raise this when a handler changes: a snapshot of another version is rebuilt from the events."""
MAX_POINTS = 240
MAX_LISTED = 200
MAX_METRICS = 12
_VERDICTS = ("accepted", "overridden", "rejected")
_NO_FAILURES = ("", "completed", "paused", "deferred", "handed_over", "stopped", "succeeded", "accepted", "overridden")
_Point = TypeVar("_Point", Spend, MetricPoint)
_VisitKey = tuple[str, int | None]
_CURRENT_STATE: _VisitKey = ("", None)


class _Fold:
    """A timeline that is being updated, with indexes of its visits."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline

    @cached_property
    def latest(self) -> dict[_VisitKey, NodeVisit]:
        """The latest visit by goal and attempt, by goal alone, and under `_CURRENT_STATE`."""
        return {key: visit for visit in self.timeline.visits for key in _keys(visit)}

    @cached_property
    def by_session(self) -> dict[str, NodeVisit]:
        return {session: visit for visit in self.timeline.visits for session in visit.sessions}

    def add_visit(self, event: e.Event, **about: object) -> NodeVisit:
        visit = NodeVisit.model_validate({"first": event.cursor, "last": event.cursor, "started_at": event.at, **about})
        self.latest.update(dict.fromkeys(_keys(visit), visit))
        self.timeline.visits.append(visit)
        return visit


_handlers = EventHandlers[_Fold]()


@_handlers.on(e.SessionStarted)
def _open_span(state: _Fold, event: e.SessionStarted) -> None:
    about = event.model_dump(include={"label", "role", "agent", "model"})
    new = SessionSpan(id=event.session, started_at=event.at, first=event.cursor, start=event.commit, **about)
    span = state.timeline.sessions.setdefault(event.session, new)
    span.ended_at = span.outcome = span.last = None


@_handlers.on(e.SessionStarted)
def _join_visit(state: _Fold, event: e.SessionStarted) -> None:
    visit = state.by_session.get(event.session) or _visit_for(state, event)
    if visit.kind != "goal" or visit.outcome not in _VERDICTS:
        visit.open = True
        visit.outcome = ""
        visit.ended_at = None
    if event.session not in state.by_session:
        visit.sessions.append(event.session)
        state.by_session[event.session] = visit


@_handlers.on(e.UsageRecorded)
def _usage(state: _Fold, event: e.UsageRecorded) -> None:
    timeline, call = state.timeline, event.usage
    if span := timeline.sessions.get(event.session):
        span.tokens += call.tokens
        if call.usd is None:
            span.unpriced_calls += 1
        else:
            span.unpriced_calls = max(0, span.unpriced_calls - event.settles)
            span.usd = round((span.usd or 0) + call.usd, 9)
        span.context = call.context_tokens or span.context
        span.window = event.context_window or span.window
        span.model = span.model or event.model
    before = timeline.spend[-1] if timeline.spend else Spend(at=event.at)
    usd = round(before.usd + (call.usd or 0), 9)
    _plot(timeline.spend, Spend(at=max(event.at, before.at), usd=usd, tokens=before.tokens + call.tokens))


@_handlers.on(e.SessionEnded)
def _session_ended(state: _Fold, event: e.SessionEnded) -> None:
    if span := state.timeline.sessions.get(event.session):
        _close_span(span, event, event.outcome)
        span.commit = event.commit or span.commit
    if visit := state.by_session.get(event.session):
        visit.last = max(visit.last, event.cursor)
        if visit.kind == "call":
            _close_visit(visit, event, event.outcome)


@_handlers.on(e.RunEnded)
def _run_ended(state: _Fold, event: e.RunEnded) -> None:
    for span in state.timeline.sessions.values():
        if span.last is None:
            _close_span(span, event, "stopped")
    for visit in state.timeline.visits:
        if visit.open:
            _close_visit(visit, event, event.status)


@_handlers.on(e.SpinDetected)
def _spin(state: _Fold, event: e.SpinDetected) -> None:
    state.timeline.spins = [*state.timeline.spins, spin_warning(event)][-MAX_LISTED:]


@_handlers.on(e.MachineDrawn)
def _machine_drawn(state: _Fold, event: e.MachineDrawn) -> None:
    state.timeline.drawn = event.cursor


@_handlers.on(e.Measured)
def _measured(state: _Fold, event: e.Measured) -> None:
    if event.value is not None:
        _measure(state.timeline, event.metric, MetricPoint(at=event.at, value=event.value, best=event.best))


@_handlers.on(e.CheckEnded)
def _check_ended(state: _Fold, event: e.CheckEnded) -> None:
    timeline, verdict, result = state.timeline, event.verdict, check_result(event)
    timeline.checks = [*timeline.checks, result][-MAX_LISTED:]
    if event.stage != "baseline":
        superseded = [(result.gate, result.goal), (result.gate, None)]
        standing = [each for each in timeline.red if (each.gate, each.goal) not in superseded]
        timeline.red = (standing if result.passed else [*standing, result])[-MAX_LISTED:]
    if verdict.score is not None and not verdict.gate.startswith("goal:"):
        _measure(timeline, f"score of {verdict.gate}", MetricPoint(at=event.at, value=verdict.score))


@_handlers.on(e.StateEntered)
def _state_entered(state: _Fold, event: e.StateEntered) -> None:
    if (left := state.latest.get(_CURRENT_STATE)) and left.open:
        _close_visit(left, event, event.by)
        left.last -= 1  # This event belongs to the new visit.
    state.add_visit(event, kind="state", node=event.state, number=event.visit, label=f"visit {event.visit}")


@_handlers.on(e.AttemptRejected)
def _rejected(state: _Fold, event: e.AttemptRejected) -> None:
    if visit := state.latest.get((event.goal, event.attempt)):
        _close_visit(visit, event, "rejected")


@_handlers.on(e.WorkAccepted)
def _accepted(state: _Fold, event: e.WorkAccepted) -> None:
    if event.goal is not None and (visit := state.latest.get((event.goal, None))):
        _close_visit(visit, event, "overridden" if event.overridden else "accepted")


@_handlers.on(e.WorkAccepted)
def _excuse_failures(state: _Fold, event: e.WorkAccepted) -> None:
    """A gate that may still fail is from now on the run's, and ends with any goal's pass."""
    if event.goal is not None and not event.overridden:
        own = [each for each in state.timeline.red if each.goal == event.goal]
        still = [each.model_copy(update={"goal": None}) for each in own if each.gate in event.red]
        state.timeline.red = [each for each in state.timeline.red if each not in own] + still


@_handlers.on(e.QuestionAsked)
def _asked(state: _Fold, event: e.QuestionAsked) -> None:
    if event.question.goal and (visit := state.latest.get((event.question.goal, None))):
        visit.last = event.cursor


TIMELINE_TYPES = _handlers.types()


def fold_timeline(timeline: Timeline, events: Iterable[e.Event]) -> Timeline:
    """Brings `timeline` up to date, in place, with the events that follow its cursor."""
    state = _Fold(timeline)
    for event in events:
        _handlers.dispatch(state, event)
        timeline.cursor = event.cursor
    return timeline


def has_failed(outcome: str) -> bool:
    """For the outcome of a session, an attempt or a call."""
    return outcome not in _NO_FAILURES


def check_result(event: e.CheckEnded) -> CheckResult:
    about = event.verdict.model_dump(include={"gate", "commit", "passed", "seconds", "by_exit_code"})
    about |= event.model_dump(include={"cursor", "at", "stage", "goal"})
    return CheckResult(summary=one_line(as_printed(event.verdict.summary), 300), **about)


def spin_warning(event: e.SpinDetected) -> SpinWarning:
    seen = one_line(event.spin.seen, 300)
    return SpinWarning(cursor=event.cursor, at=event.at, session=event.session, hard=event.spin.hard, seen=seen)


def scope_of(timeline: Timeline, name: str) -> Scope | None:
    """The events of the session or the visit with this id."""
    if span := timeline.sessions.get(name):
        return Scope(first=span.first, last=span.last, sessions=[span.id])
    visit = next((visit for visit in timeline.visits if str(visit.first) == name), None)
    if visit is None:
        return None
    running = visit.open or any(timeline.sessions[session].last is None for session in visit.sessions)
    return Scope(
        first=visit.first,
        last=None if running else visit.last,
        sessions=[] if visit.kind == "state" else visit.sessions,
        goal=visit.node if visit.kind == "goal" else None,
    )


def _measure(timeline: Timeline, name: str, reading: MetricPoint) -> None:
    if name in timeline.metrics or len(timeline.metrics) < MAX_METRICS:
        _plot(timeline.metrics.setdefault(name, []), reading)


def _plot(points: list[_Point], point: _Point) -> None:
    """Adds a point. A full series drops the quarter that leaves the smallest gaps in time, but never its two ends."""
    points.append(point)
    if len(points) > MAX_POINTS:
        by_gap = sorted(range(1, len(points) - 1, 2), key=lambda n: points[n + 1].at - points[n - 1].at)
        dropped = set(by_gap[: len(by_gap) // 2])
        points[:] = [each for n, each in enumerate(points) if n not in dropped]


def _visit_for(state: _Fold, event: e.SessionStarted) -> NodeVisit:
    """The visit that a new session belongs to, which is added if there is none."""
    if not event.goal:
        current = None if event.phase else state.latest.get(_CURRENT_STATE)
        return current or state.add_visit(event, kind="call", node=event.phase or "", label=one_line(event.label))
    works = event.role == "worker"
    known = state.latest.get((event.goal, event.attempt if works else None))
    if known and not (works and known.outcome in _VERDICTS):  # Attempts count from 1 again after a new plan.
        return known
    return state.add_visit(event, kind="goal", node=event.goal, number=event.attempt, label=f"attempt {event.attempt}")


def _keys(visit: NodeVisit) -> list[_VisitKey]:
    if visit.kind == "goal":
        return [(visit.node, visit.number), (visit.node, None)]
    return [_CURRENT_STATE] if visit.kind == "state" else []


def _close_span(span: SessionSpan, event: e.Event, outcome: str) -> None:
    span.last = event.cursor
    span.outcome = outcome
    span.ended_at = event.at


def _close_visit(visit: NodeVisit, event: e.Event, outcome: str) -> None:
    visit.open = False
    visit.last = event.cursor
    visit.outcome = outcome
    visit.ended_at = event.at
