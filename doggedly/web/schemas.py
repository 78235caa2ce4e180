"""What the API takes and gives, besides the model's own types."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import Field

from doggedly.model.base import ConfigModel, StoredModel
from doggedly.model.payloads.questions import Question
from doggedly.model.payloads.run import RunStatus
from doggedly.model.task.limits import Total
from doggedly.model.views.run import RunSummary, RunView
from doggedly.model.views.timeline import CheckResult, MetricPoint, NodeVisit, SessionSpan, Span, Spend, SpinWarning
from doggedly.views.file_diff import DiffLine
from doggedly.views.highlighting import Node
from doggedly.views.transcript import Row
from doggedly.web.layout import Graph

MAX_CURSOR = 2**53

Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[int, Query(ge=0, le=MAX_CURSOR)]
Before = Annotated[int | None, Query(ge=1, le=MAX_CURSOR)]
Words = Annotated[str, Query(max_length=200)]


class Listed(RunSummary):
    needs_you: bool
    """It is paused or has an open question, even if other work goes on."""
    badge: str
    """The outcome in a few words."""


class Runs(StoredModel):
    runs: list[Listed]
    total: int
    """How many fit, of which `runs` is a page."""
    counts: dict[str, int]
    """Of those that fit the search, by status, and under `all` and `needs_you`."""
    asleep: bool
    """The local stack is down, so open runs stand still."""


class Choice(StoredModel):
    name: str
    meaning: str
    needs_text: bool


class Card(StoredModel):
    """Something that waits for a person."""

    run: str
    name: str
    since: datetime
    question: Question | None
    """None for a run that is paused."""
    choices: list[Choice]
    text: str = ""
    """The question's, with any output in it as a terminal would leave it."""
    warning: str = ""
    """What `approve` would cost."""
    has_changes: bool = False


class Bootstrap(StoredModel):
    """All of a run's page but its transcript. Its size does not grow with the number of steps."""

    run: RunView
    badge: str
    headline: str
    explanation: str
    evidence: list[str]
    caveats: list[str]
    result: str
    cards: list[Card]
    spent: dict[Total, float]
    limits: dict[Total, float]
    graph: Graph
    sessions: list[SessionSpan]
    """The latest, and all that are running."""
    checks: list[CheckResult]
    red: list[CheckResult]
    """The failures that stand."""
    spins: list[SpinWarning]
    spend: list[Spend]
    metrics: dict[str, list[MetricPoint]]
    last_event_at: datetime | None
    now: datetime
    asleep: bool
    """The local stack is down, so an open run stands still."""
    temporal_url: str | None


class ShownVisit(NodeVisit):
    failed: bool


class Visits(StoredModel):
    visits: list[ShownVisit]
    total: int


class Spans(StoredModel):
    spans: list[Span]
    total: int
    sessions: dict[int, SessionSpan]
    """By the cursor of the span that a session began with."""
    seconds: dict[str, float]
    """By kind, over the whole run. Work side by side counts twice."""
    now: datetime


class ShownRow(Row):
    markup: list[Node] | None = None
    """An agent's words, read as Markdown."""


class Rows(StoredModel):
    rows: list[ShownRow]
    before: int | None
    """Pass it to get earlier rows. None at the beginning."""
    after: int | None = None
    """The same for later rows, if `after` was given. None at the end."""
    cursor: int
    """The stream carries on from here."""


class Found(StoredModel):
    cursor: int | None


class Passage(StoredModel):
    title: str
    goal: str | None = None
    markup: list[Node]


class Summary(StoredModel):
    reports: list[Passage]
    total: int
    findings: list[Passage]
    """The goals that the final review added."""
    test_diffs: list[Node]
    """For each of the run's `test_changes`."""


class Definition(StoredModel):
    prompt: list[Node]
    sources: list[Passage]
    settings: Node


class FileDiff(StoredModel):
    lines: list[DiffLine]
    total: int


class Entry(StoredModel):
    cursor: int
    at: datetime
    type: str
    line: str | None
    payload: dict[str, Any] | None
    """The whole event, if `raw` was asked for."""


class Patch(StoredModel):
    patch: str
    cut: bool


class Receipt(StoredModel):
    taken: bool
    """False if no worker has taken it yet. Temporal keeps it until one does."""


class Signed(ConfigModel):
    by: str | None = Field(default=None, max_length=200)


class Reply(Signed):
    question: str = Field(min_length=1)
    choice: str
    text: str | None = None


class Steer(Signed):
    text: str
    session: str | None = None


class Resume(Signed):
    limits: dict[Total, float] = {}
    status: RunStatus | None = None
    """How the caller saw the run. If it stands otherwise now, nothing is resumed."""


class Continue(ConfigModel):
    prompt: str
    limits: dict[Total, float] = {}


class Start(ConfigModel):
    repo: str
    """The name of a listed repository's folder."""
    task: str
    """A saved name."""
    prompt: str | None = None
    """In place of the task's own."""
    pull_request: bool = False


class Fork(ConfigModel):
    at: str | None = None
    """A session, a goal, a commit or `base`. By default the head."""
    mutation: dict[str, Any] = {}
    """A JSON merge patch on the task."""
    limits: dict[Total, float] = {}


class PageKey(StoredModel):
    key: str
    """Goes with the cookie, as the header `Doggedly-Key` or the parameter `key`."""
