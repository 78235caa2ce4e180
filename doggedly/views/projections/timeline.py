"""The fold that turns a run's events into its course."""

from collections.abc import Iterable
from functools import cached_property
from typing import TypeVar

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

COURSE_VERSION = 2
"""Raise it when this fold changes."""
MAX_POINTS = 240
MAX_LISTED = 200
MAX_METRICS = 12
COURSE_TYPES = frozenset(
    {
        *("run.ended", "session.started", "session.ended", "usage", "state.entered", "machine.drawn", "measured"),
        *("check.ended", "spin.detected", "attempt.rejected", "work.accepted", "question.asked"),
    }
)
_VERDICTS = ("accepted", "overridden", "rejected")
_Point = TypeVar("_Point", Spend, MetricPoint)


def trace(course: Timeline, events: Iterable[e.Event]) -> Timeline:
    """Brings `course` up to date, in place, with the events that follow its cursor."""
    visits = _Visits(course)
    for event in events:
        _sessions(course, event)
        _numbers(course, event)
        visits.see(event)
        course.cursor = event.cursor
    return course


def scope_of(course: Timeline, name: str) -> Scope | None:
    """The events of the session or the visit with this id."""
    if span := course.sessions.get(name):
        return Scope(first=span.first, last=span.last, sessions=[span.id])
    visit = next((visit for visit in course.visits if str(visit.first) == name), None)
    if visit is None:
        return None
    running = visit.open or any(course.sessions[session].last is None for session in visit.sessions)
    return Scope(
        first=visit.first,
        last=None if running else visit.last,
        sessions=[] if visit.kind == "state" else visit.sessions,
        goal=visit.node if visit.kind == "goal" else None,
    )


def _sessions(course: Timeline, event: e.Event) -> None:
    match event:
        case e.SessionStarted():
            about = event.model_dump(include={"label", "role", "agent", "model"})
            new = SessionSpan(id=event.session, started_at=event.at, first=event.cursor, **about)
            begun = course.sessions.setdefault(event.session, new)
            begun.ended_at = begun.outcome = begun.last = None
        case e.UsageRecorded(usage=call) if span := course.sessions.get(event.session):
            span.tokens += call.tokens
            span.usd = span.usd if call.usd is None else round((span.usd or 0) + call.usd, 9)
            span.context, span.window = call.context_tokens or span.context, event.context_window or span.window
            span.model = span.model or event.model
        case e.SessionEnded() if span := course.sessions.get(event.session):
            span.ended_at, span.outcome, span.last = event.at, event.outcome, event.cursor
        case e.RunEnded():
            for each in course.sessions.values():
                if each.last is None:
                    each.ended_at, each.outcome, each.last = event.at, "stopped", event.cursor
        case e.SpinDetected(spin=spin):
            seen = one_line(spin.seen, 300)
            warning = SpinWarning(cursor=event.cursor, at=event.at, session=event.session, hard=spin.hard, seen=seen)
            course.spins = [*course.spins, warning][-MAX_LISTED:]
        case e.MachineDrawn():
            course.drawn = event.cursor


def _numbers(course: Timeline, event: e.Event) -> None:
    match event:
        case e.UsageRecorded(usage=call):
            before = course.spend[-1] if course.spend else Spend(at=event.at)
            usd = round(before.usd + (call.usd or 0), 9)
            _plot(course.spend, Spend(at=max(event.at, before.at), usd=usd, tokens=before.tokens + call.tokens))
        case e.Measured(value=float(value)):
            _measure(course, event.metric, MetricPoint(at=event.at, value=value, best=event.best))
        case e.CheckEnded(verdict=verdict):
            about = verdict.model_dump(include={"gate", "commit", "passed", "seconds", "by_exit_code"})
            about |= event.model_dump(include={"cursor", "at", "stage", "goal"})
            course.checks = [*course.checks, CheckResult(summary=one_line(verdict.summary, 300), **about)][-MAX_LISTED:]
            if verdict.score is not None and not verdict.gate.startswith("goal:"):
                _measure(course, f"score of {verdict.gate}", MetricPoint(at=event.at, value=verdict.score))


def _measure(course: Timeline, name: str, reading: MetricPoint) -> None:
    if name in course.metrics or len(course.metrics) < MAX_METRICS:
        _plot(course.metrics.setdefault(name, []), reading)


def _plot(points: list[_Point], point: _Point) -> None:
    """When full, it drops the quarter that leaves the smallest gaps in time. The first and the last stay."""
    points.append(point)
    if len(points) > MAX_POINTS:
        by_gap = sorted(range(1, len(points) - 1, 2), key=lambda n: points[n + 1].at - points[n - 1].at)
        dropped = set(by_gap[: len(by_gap) // 2])
        points[:] = [each for n, each in enumerate(points) if n not in dropped]


class _Visits:
    def __init__(self, course: Timeline) -> None:
        self.all = course.visits

    @cached_property
    def latest(self) -> dict[tuple[str, int | None], NodeVisit]:
        """By goal and attempt, and by goal alone. The current state is under no goal."""
        found: dict[tuple[str, int | None], NodeVisit] = {}
        for visit in self.all:
            found |= self._keys(visit)
        return found

    @cached_property
    def by_session(self) -> dict[str, NodeVisit]:
        return {session: visit for visit in self.all for session in visit.sessions}

    def see(self, event: e.Event) -> None:
        match event:
            case e.StateEntered():
                if (left := self.latest.get(("", None))) and left.open:
                    _close(left, event, event.by)
                    left.last -= 1
                self._add(event, kind="state", node=event.state, number=event.visit, label=f"visit {event.visit}")
            case e.SessionStarted():
                self._begin(event)
            case e.SessionEnded() if visit := self.by_session.get(event.session):
                visit.last = max(visit.last, event.cursor)
                if visit.kind == "call":
                    _close(visit, event, event.outcome)
            case e.AttemptRejected() if visit := self.latest.get((event.goal, event.attempt)):
                _close(visit, event, "rejected")
            case e.WorkAccepted(goal=str(goal)) if visit := self.latest.get((goal, None)):
                _close(visit, event, "overridden" if event.overridden else "accepted")
            case e.QuestionAsked() if event.question.goal and (visit := self.latest.get((event.question.goal, None))):
                visit.last = event.cursor
            case e.RunEnded():
                for each in [each for each in self.all if each.open]:
                    _close(each, event, event.status)

    def _begin(self, event: e.SessionStarted) -> None:
        visit = self.by_session.get(event.session) or self._visit_for(event)
        if visit.kind != "goal" or visit.outcome not in _VERDICTS:
            visit.open, visit.outcome, visit.ended_at = True, "", None
        if event.session not in self.by_session:
            visit.sessions.append(event.session)
            self.by_session[event.session] = visit

    def _visit_for(self, event: e.SessionStarted) -> NodeVisit:
        if not event.goal:
            state = None if event.phase else self.latest.get(("", None))
            return state or self._add(event, kind="call", node=event.phase or "", label=one_line(event.label))
        works = event.role == "worker"
        known = self.latest.get((event.goal, event.attempt if works else None))
        if known and not (works and known.outcome in _VERDICTS):  # Attempts count from 1 again after a new plan.
            return known
        return self._add(event, kind="goal", node=event.goal, number=event.attempt, label=f"attempt {event.attempt}")

    def _add(self, event: e.Event, **about: object) -> NodeVisit:
        visit = NodeVisit.model_validate({"first": event.cursor, "last": event.cursor, "started_at": event.at, **about})
        self.latest.update(self._keys(visit))
        self.all.append(visit)
        return visit

    @staticmethod
    def _keys(visit: NodeVisit) -> dict[tuple[str, int | None], NodeVisit]:
        if visit.kind == "goal":
            return {(visit.node, visit.number): visit, (visit.node, None): visit}
        return {("", None): visit} if visit.kind == "state" else {}


def _close(visit: NodeVisit, event: e.Event, outcome: str) -> None:
    visit.open, visit.last, visit.outcome, visit.ended_at = False, event.cursor, outcome, event.at
