"""The metrics, and what each finished span adds to them. No label names a run, a goal or a commit."""

from typing import NamedTuple

from doggedly.model.agents import Usage
from doggedly.model.views.telemetry import Attributes, Span

_SECONDS = (0.1, 0.5, 1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 8 * 3600, 24 * 3600, 7 * 24 * 3600)
_AGENT = ("gen_ai.provider.name", "gen_ai.agent.name", "doggedly.role")
_MODEL = ("gen_ai.operation.name", "gen_ai.request.model", "gen_ai.response.model")


class Metric(NamedTuple):
    name: str
    unit: str
    description: str
    buckets: tuple[float, ...] | None = None
    """A histogram has them, and a counter has none."""


class Measurement(NamedTuple):
    metric: Metric
    value: float
    labels: Attributes


SPEND = Metric("doggedly.spend", "{USD}", "What model calls cost, where their price is known.")
UNPRICED = Metric("doggedly.calls.unpriced", "{call}", "Model calls that had no price when they were made.")
TOKENS = Metric("gen_ai.client.token.usage", "{token}", "Tokens of one model call.", tuple(4**n for n in range(14)))
SESSIONS = Metric("doggedly.sessions", "{session}", "Sessions begun.")
SESSION_TIME = Metric("gen_ai.client.operation.duration", "s", "How long a session ran without a break.", _SECONDS)
GATE_TIME = Metric("doggedly.gate.duration", "s", "How long a gate took.", _SECONDS)
SPINS = Metric("doggedly.spins", "{detection}", "Spin thresholds crossed.")
WAIT_TIME = Metric("doggedly.wait.duration", "s", "How long a run waited.", _SECONDS)
QUESTION_TIME = Metric("doggedly.question.duration", "s", "How long a question was open.", _SECONDS)
RUN_TIME = Metric("doggedly.run.duration", "s", "From a run's start or resumption to its end.", _SECONDS)
METRICS = (SPEND, UNPRICED, TOKENS, SESSIONS, SESSION_TIME, GATE_TIME, SPINS, WAIT_TIME, QUESTION_TIME, RUN_TIME)


def of_model_call(session: Attributes, usage: Usage) -> list[Measurement]:
    labels = _labels(session, *_AGENT, *_MODEL)
    tokens = {"input": usage.context_tokens - usage.output_tokens, "output": usage.output_tokens}
    return [
        Measurement(UNPRICED, 1, labels) if usage.usd is None else Measurement(SPEND, usage.usd, labels),
        *(Measurement(TOKENS, count, labels | {"gen_ai.token.type": kind}) for kind, count in tokens.items() if count),
    ]


def of_new_session(span: Span) -> list[Measurement]:
    return [Measurement(SESSIONS, 1, _labels(span.attributes, *_AGENT))]


def of_session(span: Span) -> list[Measurement]:
    return _timed(SESSION_TIME, span, *_AGENT, *_MODEL, "error.type")


def of_gate(span: Span) -> list[Measurement]:
    gate = str(span.attributes["gen_ai.evaluation.name"])
    labels = {"doggedly.gate": "goal" if gate.startswith("goal:") else gate}
    return [m._replace(labels=m.labels | labels) for m in _timed(GATE_TIME, span, "doggedly.stage")]


def of_spin(span: Span) -> list[Measurement]:
    return [Measurement(SPINS, 1, _labels(span.attributes, "doggedly.spin.layer", "doggedly.spin.hard"))]


def of_wait(span: Span) -> list[Measurement]:
    return _timed(WAIT_TIME, span, "doggedly.wait.for")


def of_question(span: Span) -> list[Measurement]:
    return _timed(QUESTION_TIME, span)


def of_run(span: Span) -> list[Measurement]:
    return _timed(RUN_TIME, span, "doggedly.strategy", "doggedly.verified", "doggedly.mock")


def _timed(metric: Metric, span: Span, *keys: str) -> list[Measurement]:
    labels = _labels(span.attributes, "doggedly.outcome", *keys)
    return [Measurement(metric, (span.end - span.start).total_seconds(), labels)]


def _labels(attributes: Attributes, *keys: str) -> Attributes:
    return {key: attributes[key] for key in keys if key in attributes}
