"""What the API takes and gives, besides the model's own types."""

from datetime import datetime
from typing import Any

from pydantic import Field

from doggedly.model.base import ConfigModel, StoredModel
from doggedly.model.payloads.questions import Question
from doggedly.model.task.limits import Total
from doggedly.model.views.run import RunSummary, RunView
from doggedly.model.views.timeline import CheckResult, MetricPoint, NodeVisit, SessionSpan, Spend, SpinWarning
from doggedly.views.transcript import Row
from doggedly.web.layout import Graph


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
    spins: list[SpinWarning]
    spend: list[Spend]
    metrics: dict[str, list[MetricPoint]]
    last_event_at: datetime | None
    now: datetime
    asleep: bool
    """The local stack is down, so an open run stands still."""
    temporal_url: str | None


class Visits(StoredModel):
    visits: list[NodeVisit]
    total: int


class Rows(StoredModel):
    rows: list[Row]
    before: int | None
    """Pass it to get earlier rows. None at the beginning."""
    cursor: int
    """The stream carries on from here."""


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
