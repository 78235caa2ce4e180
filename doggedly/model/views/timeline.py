"""The timeline of a run: its sessions, visits, checks, spend and metrics."""

from datetime import datetime
from typing import Literal

from doggedly.model.agents import Role
from doggedly.model.base import StoredModel
from doggedly.model.events import CheckStage


class SessionSpan(StoredModel):
    id: str
    label: str
    role: Role
    agent: str
    model: str | None = None
    started_at: datetime
    ended_at: datetime | None = None
    outcome: str | None = None
    first: int
    """The cursor of its first event."""
    last: int | None = None
    """None while it runs."""
    start: str = ""
    """The commit that it began at."""
    commit: str | None = None
    """The commit that it made."""
    usd: float | None = None
    unpriced_calls: int = 0
    """Model calls that `usd` leaves out because their price is unknown."""
    tokens: int = 0
    context: int = 0
    """The tokens in its context at its latest model call."""
    window: int | None = None


class NodeVisit(StoredModel):
    """One attempt at a goal, one stay in a state, or one agent call of a script."""

    first: int
    """The cursor of its first event, which is also its id."""
    last: int
    open: bool = True
    kind: Literal["goal", "state", "call"]
    node: str
    """The goal, the state, or the call's phase."""
    number: int = 1
    label: str
    outcome: str = ""
    started_at: datetime
    ended_at: datetime | None = None
    sessions: list[str] = []


class CheckResult(StoredModel):
    cursor: int
    at: datetime
    gate: str
    stage: CheckStage
    goal: str | None = None
    commit: str
    passed: bool
    summary: str = ""
    seconds: float = 0
    by_exit_code: bool = False


class Span(StoredModel):
    """A stretch of a run's time, and what it went into."""

    kind: Literal["session", "check", "setup", "command", "wait", "other"]
    label: str
    cursor: int
    """Its place in the transcript."""
    started_at: datetime
    ended_at: datetime | None = None
    failed: bool = False
    session: str | None = None


class SpinWarning(StoredModel):
    cursor: int
    at: datetime
    session: str | None = None
    hard: bool
    seen: str


class Spend(StoredModel):
    """The totals so far."""

    at: datetime
    usd: float = 0
    tokens: int = 0


class MetricPoint(StoredModel):
    at: datetime
    value: float
    best: float | None = None


class Timeline(StoredModel):
    cursor: int = 0
    sessions: dict[str, SessionSpan] = {}
    visits: list[NodeVisit] = []
    checks: list[CheckResult] = []
    """The latest ones, like `spins`."""
    red: list[CheckResult] = []
    """The failures that stand. A goal's is not ended by another goal's pass."""
    spins: list[SpinWarning] = []
    spend: list[Spend] = []
    """Thinned out as it grows, like each of `metrics`."""
    metrics: dict[str, list[MetricPoint]] = {}
    drawn: int | None = None
    """The cursor of the latest `machine.drawn`."""


class Scope(StoredModel):
    """A part of a run's events: those from `first` to `last`, and of these sessions or this goal if any is named."""

    first: int = 1
    last: int | None = None
    sessions: list[str] = []
    goal: str | None = None
