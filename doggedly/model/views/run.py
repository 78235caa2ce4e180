"""The run view: the projection of a run's events."""

from datetime import datetime
from typing import Any

from pydantic import Field

from doggedly.model.base import StoredModel
from doggedly.model.events import PlannedGoal
from doggedly.model.forges import PullState
from doggedly.model.payloads.forks import Parent
from doggedly.model.payloads.proof import ProofKind, TestChange
from doggedly.model.payloads.questions import Question
from doggedly.model.payloads.run import Origin, RunStatus
from doggedly.model.task.goals import GoalStatus


class GoalView(PlannedGoal):
    status: GoalStatus = "pending"
    attempts: int = 0
    commit: str | None = None
    """The commit of its latest attempt, accepted or not."""


class UsageView(StoredModel):
    usd: float | None = None
    """None when no price is known."""
    tokens: int = 0
    """All but cache reads."""
    cached_tokens: int = 0
    unpriced_calls: int = 0
    """Model calls that `usd` leaves out because their price is unknown."""


class RunSummary(StoredModel):
    """The short form, for lists."""

    id: str
    name: str = ""
    status: RunStatus = "running"
    pausing: bool = False
    """It has been told to pause, and work is still in flight."""
    reason: str | None = None
    branch: str | None = None
    commit: str | None = None
    verified: bool = False
    proof: ProofKind | None = None
    """What the checks show. None unless the run is verified."""
    by_exit_code: list[str] = []
    """The commands of which only the exit code was judged."""
    reviewed: bool | None = None
    """Whether the final review took place. None if none was due."""
    sessions: int = 0
    usage: UsageView = Field(default_factory=UsageView)
    strategy: str = ""
    agent: str = ""
    tags: list[str] = []
    mock: bool = False
    started_at: datetime | None = None
    ended_at: datetime | None = None
    goals_done: int = 0
    goals_total: int = 0
    """Groups are not counted."""

    @property
    def ended(self) -> bool:
        return self.status in ("succeeded", "failed", "stopped")


class RunView(RunSummary):
    state: str | None = None
    result: Any = None
    proof_tests: list[str] = []
    """The first 20 of the tests or checks that show `proof`."""
    caveats: list[str] = []
    """From the final review, and from doubts that were not settled."""
    agent_caveats: list[str] = []
    """The first 100 from the reports on accepted work, with the goals that had nothing to do."""
    test_changes: list[TestChange] = []
    phase: str | None = None
    phases: list[str] = []
    goals: list[GoalView] = []
    questions: list[Question] = []
    origin: Origin | None = None
    parents: list[Parent] = []
    """One for a fork, and two for a merge."""
    pull_request: str | None = None
    """Its address."""
    pull_request_state: PullState | None = None
    pull_request_problem: str | None = None
    """What last kept it from being opened or followed."""
    bad_setup: bool = False
    doing: dict[str, str] = {}
    """What is in flight, by session or check."""
    execution: str = ""
    cursor: int = 0
    """The last event that this view includes."""

    @property
    def has_changes(self) -> bool:
        """Whether its branch has accepted work."""
        return bool(self.branch and self.origin and self.commit != self.origin.base and not self.bad_setup)


class GoalState(StoredModel):
    id: str
    status: GoalStatus
    attempts: int


class LiveStatus(StoredModel):
    """The answer to the workflow's `status` query. It reflects every signal sent before the query."""

    status: RunStatus
    reason: str | None = None
    commit: str | None = None
    goals: list[GoalState] = []
    questions: list[Question] = []
