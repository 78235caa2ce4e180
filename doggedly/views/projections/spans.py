"""The projection of a run's events into spans of time, which together cover all of the run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from doggedly.core.text import headline, one_line
from doggedly.model import events as e
from doggedly.model.views.timeline import Span
from doggedly.views.projections.handlers import EventHandlers
from doggedly.views.projections.timeline import has_failed

_SHORTEST_GAP = timedelta(seconds=1)
_STAGES = {"baseline": "on the base commit", "final": "in a clean checkout", "on_demand": "on demand"}


@dataclass
class _Fold:
    spans: list[Span] = field(default_factory=list)
    open: dict[str, Span] = field(default_factory=dict)
    began: datetime | None = None
    ended: e.RunEnded | None = None

    def begin(self, key: str, event: e.Event, kind: str, label: str, session: str | None = None) -> None:
        self.end(key, event)  # A crash leaves no end.
        facts = {"kind": kind, "label": one_line(label), "session": session}
        self.open[key] = Span.model_validate({"cursor": event.cursor, "started_at": event.at, **facts})
        self.spans.append(self.open[key])

    def end(self, key: str, event: e.Event, *, failed: bool = False) -> None:
        if span := self.open.pop(key, None):
            span.ended_at, span.failed = event.at, failed

    def add_past(self, event: e.Event, seconds: float, kind: str, label: str, *, failed: bool = False) -> None:
        self.begin("past", event, kind, label)
        self.open["past"].started_at -= timedelta(seconds=seconds)
        self.end("past", event, failed=failed)


_handlers = EventHandlers[_Fold]()


@_handlers.on(e.RunStarted)
def _started(state: _Fold, event: e.RunStarted) -> None:
    state.began = state.began or event.at
    if ended := state.ended:
        state.add_past(event, (event.at - ended.at).total_seconds(), "wait", f"Had ended, {ended.status}")
    state.ended = None


@_handlers.on(e.RunEnded)
def _ended(state: _Fold, event: e.RunEnded) -> None:
    state.ended = event
    for key in list(state.open):
        state.end(key, event)


@_handlers.on(e.SessionStarted)
def _session_started(state: _Fold, event: e.SessionStarted) -> None:
    state.begin(event.session, event, "session", event.label, event.session)


@_handlers.on(e.SessionEnded)
def _session_ended(state: _Fold, event: e.SessionEnded) -> None:
    state.end(event.session, event, failed=has_failed(event.outcome))


@_handlers.on(e.CheckStarted)
def _check_started(state: _Fold, event: e.CheckStarted) -> None:
    where = [f"of {event.goal}" if event.goal else "", _STAGES.get(event.stage, "")]
    state.begin(
        f"{event.gate}@{event.commit}",
        event,
        "check",
        " ".join(["Check", "" if event.gate == "check" else event.gate, *where]),
    )


@_handlers.on(e.CheckEnded)
def _check_ended(state: _Fold, event: e.CheckEnded) -> None:
    verdict = event.verdict
    if span := state.open.get(key := f"{verdict.gate}@{verdict.commit}"):
        span.cursor = event.cursor
    state.end(key, event, failed=not verdict.passed and event.stage != "baseline")


@_handlers.on(e.SetupRan)
def _set_up(state: _Fold, event: e.SetupRan) -> None:
    state.add_past(event, event.seconds, "setup", f"Set up {', '.join(event.commands)}")


@_handlers.on(e.CommandRan)
def _command(state: _Fold, event: e.CommandRan) -> None:
    state.add_past(event, event.seconds, "command", event.command, failed=event.exit_code != 0)


@_handlers.on(e.QuestionAsked)
def _asked(state: _Fold, event: e.QuestionAsked) -> None:
    state.begin(event.question.id, event, "wait", f"Waiting for an answer: {headline(event.question.text, 120)}")


@_handlers.on(e.QuestionAnswered)
def _answered(state: _Fold, event: e.QuestionAnswered) -> None:
    state.end(event.answer.question, event)


@_handlers.on(e.QuestionClosed)
def _closed(state: _Fold, event: e.QuestionClosed) -> None:
    state.end(event.question, event)


@_handlers.on(e.StatusChanged)
def _status(state: _Fold, event: e.StatusChanged) -> None:
    state.end("status", event)
    if event.status == "paused" or (event.status == "running" and event.reason):
        state.begin("status", event, "wait", event.reason or "Paused")


SPAN_TYPES = _handlers.types()


def spans(events: Iterable[e.Event], now: datetime) -> list[Span]:
    """In the order of their starts. A second or more that nothing else covers is a span of the kind `other`."""
    state = _Fold()
    for event in events:
        _handlers.dispatch(state, event)
    found: list[Span] = []
    covered, end = state.began or now, state.ended.at if state.ended else now
    closing = Span(kind="other", label="", cursor=0, started_at=end, ended_at=end)
    for span in [*sorted(state.spans, key=lambda span: span.started_at), closing]:
        if span.started_at - covered >= _SHORTEST_GAP:
            gap = {"started_at": covered, "ended_at": span.started_at}
            found.append(Span(kind="other", label="Between steps", cursor=span.cursor, **gap))
        covered = max(covered, span.ended_at or now)
        found.append(span)
    return found[:-1]
