"""A run's budget and session limits, and the usage that is counted against them."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from doggedly.model.base import ConfigModel, StoredModel
from doggedly.model.payloads.proof import AgentReport
from doggedly.model.task.goals import Text

Total = Literal["usd", "tokens", "hours", "sessions"]


class Resources(ConfigModel):
    """The run's budget, and the limits of each session."""

    max_total_usd: PositiveFloat = 100
    """Dollars, as far as prices are known."""
    max_total_tokens: PositiveInt = 20_000_000
    """Input, output and cache writes. Cache reads are not counted."""
    max_total_hours: PositiveFloat = 24
    """Time in which a session or a check is running. Waiting is not counted."""
    max_sessions: PositiveInt = 10_000
    """Sessions of any role. One that carries on after a crash is counted once."""
    max_steps_per_session: PositiveInt = 500
    """Tool calls, after which a fresh session carries on."""
    max_minutes_per_session: PositiveFloat = 120
    """After this long a fresh session carries on."""
    max_tokens_per_session: PositiveInt | None = None
    """Tokens, counted as for the run, after which a fresh session carries on."""
    stall_soft_seconds: PositiveFloat = 300
    """An agent that is silent for this long, outside a tool call, is nudged."""
    stall_hard_seconds: PositiveFloat = 900
    """An agent that is silent for this long, outside a tool call, is restarted."""

    @model_validator(mode="after")
    def _nudge_comes_first(self) -> Self:
        if self.stall_soft_seconds >= self.stall_hard_seconds:
            if {"stall_soft_seconds", "stall_hard_seconds"} <= self.model_fields_set:
                raise ValueError("`stall_soft_seconds` must be less than `stall_hard_seconds`")
            if "stall_soft_seconds" in self.model_fields_set:
                self.stall_hard_seconds = 3 * self.stall_soft_seconds
            else:
                self.stall_soft_seconds = self.stall_hard_seconds / 3
        return self

    def totals(self) -> dict[Total, float]:
        return {
            "usd": self.max_total_usd,
            "tokens": self.max_total_tokens,
            "hours": self.max_total_hours,
            "sessions": self.max_sessions,
        }


class Summarizer(ConfigModel):
    """What happens when a session's context fills up."""

    enabled: bool = True
    """False leaves a full context to the agent's own compaction, and has no model summarise a session."""
    model: Text | None = None
    """By default the judge's."""
    trigger_at_context_pct: float = Field(default=70, gt=0, le=100)
    """How full the context window is when a fresh session takes over. A value of at most 1 is a fraction."""
    max_tokens_per_summary: int = Field(default=2000, ge=50, le=10_000)
    """A longer summary is cut, at four characters a token."""

    @property
    def trigger(self) -> float:
        pct = self.trigger_at_context_pct
        return pct if pct <= 1 else pct / 100


class Spent(StoredModel):
    """The ledger's totals for a run."""

    usd: float = 0
    tokens: int = 0
    seconds: float = 0
    sessions: int = 0

    def totals(self) -> dict[Total, float]:
        return {"usd": self.usd, "tokens": self.tokens, "hours": self.seconds / 3600, "sessions": self.sessions}


class SessionUsage(StoredModel):
    """What one session has used of its own limits, through all its crashes."""

    calls: int = 0
    tokens: int = 0
    seconds: float = 0
    grants: list[str] = []
    """The approvals that it has used up."""
    created: list[str] = []
    """The containers, databases and the like that it has made, and so may remove without asking."""
    heard: int = 0
    """The cursor of the last order that it has followed."""
    report: AgentReport | None = None
    """Its last valid report."""
    last_words: str = ""


class BudgetThreshold(StoredModel):
    """A point in one of the run's totals that has been reached."""

    total: Total
    limit: float
    spent: float
    percent: int

    @property
    def key(self) -> str:
        return f"{self.total}:{self.limit:g}:{self.percent}"
