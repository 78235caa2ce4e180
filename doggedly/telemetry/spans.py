"""Turns a run's events into spans and measurements. Ids derive from cursors, so an event always gives the same."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from doggedly.core.text import headline
from doggedly.model import events as e
from doggedly.model.views.telemetry import Attributes, OpenSession, Span, Trace
from doggedly.telemetry import metrics
from doggedly.views.projections.handlers import EventHandlers

MAX_OPEN_CALLS = 100
_MAX_CHARS = 200
_PROVIDERS = {"claude_code": "anthropic", "raw_api": "anthropic", "codex": "openai"}
_NORMAL_OUTCOMES = ("completed", "paused", "deferred", "stopped", "session_limit", "context_full")
_handlers: EventHandlers["Tracer"] = EventHandlers()


def trace_id(run: str, execution: str) -> int:
    """A run's trace id. `execution` is that of the run's first event."""
    return _digest(f"{run} {execution}", 16)


class Tracer:
    """Brings `trace` up to date in place, and collects what is finished."""

    def __init__(self, run: str, trace: Trace) -> None:
        self.run, self.trace = run, trace
        self.spans: list[Span] = []
        self.measurements: list[metrics.Measurement] = []

    def see(self, events: Iterable[e.Event]) -> None:
        for event in events:
            _handlers.dispatch(self, event)

    @_handlers.on(e.RunStarted)
    def _started(self, event: e.RunStarted) -> None:
        trace = self.trace
        self._finish(event.at, "lost", "its workflow closed without recording an end")
        parent, resumed = trace.root, trace.root is not None
        trace.execution = trace.execution if resumed else event.execution
        if caller := event.caller:
            client = self._span(event, "resume run" if resumed else "start run", parent, {})
            client.kind = "CLIENT"
            client.start = min(caller.at, event.at)
            client.link = caller.traceparent
            parent = self._close(client, event.at).id
        attributes: Attributes = {
            "gen_ai.operation.name": "invoke_workflow",
            "gen_ai.workflow.name": event.name,
            "doggedly.strategy": event.strategy,
            "doggedly.mock": event.mock,
            "doggedly.execution": event.execution,
        }
        trace.workflow = self._span(event, f"invoke_workflow {event.name}", parent, attributes)
        trace.ended = False
        trace.root = trace.root or parent or trace.workflow.id

    @_handlers.on(e.RunEnded)
    def _ended(self, event: e.RunEnded) -> None:
        if self.trace.workflow:
            self.trace.workflow.attributes["doggedly.verified"] = event.verified
        self._finish(event.at, event.status, (event.reason or "") if event.status == "failed" else None)

    def _finish(self, at: datetime, status: str, error: str | None) -> None:
        trace = self.trace
        for session in list(trace.sessions):
            self._end_session(session, None, "lost")
        for question in list(trace.questions):
            self._end_question(question, at, "closed")
        self._end_wait(at)
        if trace.workflow and not trace.ended:
            self._close(trace.workflow, at, status, error)
            self.measurements += metrics.of_run(trace.workflow)
        trace.ended = True

    @_handlers.on(e.StatusChanged)
    def _status(self, event: e.StatusChanged) -> None:
        trace = self.trace
        if trace.ended and (last := trace.workflow):  # A reset in Temporal opens an ended run with no new start.
            kept = {key: value for key, value in last.attributes.items() if key != "error.type"}
            trace.workflow = self._span(event, last.name, trace.root, kept)
            trace.ended = False
        self._end_wait(event.at)
        timer = "timer" if event.reason else None
        if cause := {"waiting": "person", "paused": "pause"}.get(event.status, timer):
            attributes = _given({"doggedly.wait.for": cause, "doggedly.wait.reason": event.reason})
            trace.wait = self._span(event, f"wait {cause}", self._top, attributes)

    def _end_wait(self, at: datetime) -> None:
        if wait := self.trace.wait:
            self.measurements += metrics.of_wait(self._close(wait, at))
        self.trace.wait = None

    @_handlers.on(e.SessionStarted)
    def _session_started(self, event: e.SessionStarted) -> None:
        self._end_session(event.session, None, "lost")
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": _PROVIDERS.get(event.agent, event.agent),
            "gen_ai.agent.name": event.agent,
            "gen_ai.request.model": event.model,
            "gen_ai.conversation.id": event.session,
            "doggedly.role": event.role,
            "doggedly.label": event.label,
            "doggedly.goal": event.goal,
            "doggedly.attempt": event.attempt,
            "doggedly.phase": event.phase,
            "doggedly.resumed": event.resumed,
        }
        span = self._span(event, f"invoke_agent {event.agent}", self._top, _given(attributes))
        self.trace.sessions[event.session] = OpenSession(span=span)
        if not event.resumed:
            self.measurements += metrics.of_new_session(span)

    @_handlers.on(e.SessionEnded)
    def _session_ended(self, event: e.SessionEnded) -> None:
        self._end_session(event.session, event.at, event.outcome, event.detail)

    def _end_session(self, id: str, at: datetime | None, outcome: str, detail: str = "") -> None:
        """Ends a session's span: at `at`, or else at the session's last step."""
        if session := self.trace.sessions.pop(id, None):
            end = at or session.span.end
            for call in session.calls.values():
                self._close(call, end, "no_result")
            self._close(session.span, end, outcome, None if outcome in _NORMAL_OUTCOMES else detail)
            self.measurements += metrics.of_session(session.span)

    @_handlers.on(e.StepRecorded)
    def _step(self, event: e.StepRecorded) -> None:
        if not (session := self.trace.sessions.get(event.session)):
            return
        step = event.step
        calls = session.calls
        session.span.end = event.at
        key = step.call_id or ""  # Calls with no id do not overlap.
        if step.type == "observation" and (call := calls.pop(key, None)):
            failed = bool(step.content.get("is_error"))
            self._close(call, event.at, "tool_error" if failed else "completed", "" if failed else None)
        elif step.type == "tool_call":
            if key in calls or len(calls) >= MAX_OPEN_CALLS:
                self._close(calls.pop(key if key in calls else next(iter(calls))), event.at, "no_result")
            tool = step.tool_name or "unknown"
            attributes = {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": tool,
                "gen_ai.tool.call.id": step.call_id,
            }
            calls[key] = self._span(event, f"execute_tool {tool}", session.span.id, _given(attributes))

    @_handlers.on(e.UsageRecorded)
    def _usage(self, event: e.UsageRecorded) -> None:
        usage = event.usage
        session = self.trace.sessions.get(event.session)
        totals = session.span.attributes if session else {}
        amounts = {
            "gen_ai.usage.input_tokens": usage.context_tokens - usage.output_tokens,  # The convention counts caches in.
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
            "doggedly.usd": usage.usd,
        }
        for key, amount in amounts.items():
            if amount is not None:
                totals[key] = totals.get(key, 0) + amount  # type: ignore[operator]
        totals |= _given({"gen_ai.response.model": event.model})
        self.measurements += metrics.of_model_call(totals, usage)

    @_handlers.on(e.CheckEnded)
    def _checked(self, event: e.CheckEnded) -> None:
        verdict = event.verdict
        attributes = {
            "gen_ai.evaluation.name": verdict.gate,
            "gen_ai.evaluation.score.value": verdict.score,
            "doggedly.stage": event.stage,
            "doggedly.goal": event.goal,
            "doggedly.commit": verdict.commit,
        }
        span = self._span(event, f"gate {verdict.gate}", self._top, _given(attributes))
        span.start -= timedelta(seconds=verdict.seconds)
        # To be red before any work has been done is no fault.
        error = None if verdict.passed or event.stage == "baseline" else verdict.summary
        self._close(span, event.at, "passed" if verdict.passed else "failed", error)
        self.measurements += metrics.of_gate(span)

    @_handlers.on(e.SpinDetected)
    def _spin(self, event: e.SpinDetected) -> None:
        session = self.trace.sessions.get(event.session or "")
        spin = event.spin
        attributes = {"doggedly.spin.layer": spin.layer, "doggedly.spin.hard": spin.hard, "doggedly.goal": event.goal}
        span = self._span(event, f"spin {spin.layer}", session.span.id if session else self._top, _given(attributes))
        self.measurements += metrics.of_spin(self._close(span, event.at))

    @_handlers.on(e.QuestionAsked)
    def _asked(self, event: e.QuestionAsked) -> None:
        question = event.question
        attributes = _given({"doggedly.question.key": question.key or None, "doggedly.goal": question.goal})
        self.trace.questions.setdefault(question.id, self._span(event, "question", self._top, attributes))

    @_handlers.on(e.QuestionAnswered)
    def _answered(self, event: e.QuestionAnswered) -> None:
        self._end_question(event.answer.question, event.at, "answered")

    @_handlers.on(e.QuestionClosed)
    def _withdrawn(self, event: e.QuestionClosed) -> None:
        self._end_question(event.question, event.at, "closed")

    def _end_question(self, id: str, at: datetime, outcome: str) -> None:
        if question := self.trace.questions.pop(id, None):
            self.measurements += metrics.of_question(self._close(question, at, outcome))

    @property
    def _top(self) -> int | None:
        return self.trace.workflow.id if self.trace.workflow else None

    def _span(self, event: e.BaseEvent, name: str, parent: int | None, attributes: Attributes) -> Span:
        id = _digest(f"{self.run} {self.trace.execution} {event.cursor} {name.partition(' ')[0]}", 8)
        attributes = {"doggedly.run": self.run, **attributes}
        name = headline(name, _MAX_CHARS)
        return Span(id=id, parent=parent, name=name, start=event.at, end=event.at, attributes=attributes)

    def _close(self, span: Span, at: datetime, outcome: str | None = None, error: str | None = None) -> Span:
        span.end = max(at, span.start)  # The server and the workers have clocks of their own.
        if outcome:
            span.attributes["doggedly.outcome"] = outcome
        if outcome and error is not None:
            span.attributes["error.type"] = outcome
            span.error = headline(error, _MAX_CHARS)
        self.spans.append(span.model_copy(update={"attributes": dict(span.attributes)}))
        return span


def _given(attributes: Mapping[str, str | float | None]) -> Attributes:
    return {key: v[:_MAX_CHARS] if isinstance(v, str) else v for key, v in attributes.items() if v is not None}


def _digest(text: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:size]) or 1
