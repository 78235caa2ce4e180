"""How a task names an agent, and what an agent reports while it works."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from doggedly.model.base import ConfigModel, StoredModel
from doggedly.model.task.goals import Text

Role = Literal["planner", "worker", "critic", "judge", "resolver"]
Access = Literal["read", "write"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
StepType = Literal["thought", "reasoning", "tool_call", "observation", "file_change", "error", "system"]
ALIASES = {"claude": "claude_code", "claude-code": "claude_code", "raw-api": "raw_api"}


class AgentSpec(ConfigModel):
    """An agent and its settings. A bare name stands for `{type: NAME}`."""

    type: Text = "claude_code"
    """One of the agents that `doggedly adapters` lists."""
    model: Text | None = None
    """The agent's own default, if left out."""
    allowed_tools: list[Text] | None = None
    """The only tools that the agent may use."""
    thinking_budget: int | None = Field(default=None, ge=0)
    """Thinking tokens, mapped to an effort: up to 2,000 is low, 6,000 medium, 16,000 high, and more is xhigh."""
    reasoning_effort: Effort | None = None
    """How hard the model thinks."""
    mcp_config_path: Text | None = None
    """A JSON file of MCP servers to give the agent."""
    extra: dict[str, Any] = {}
    """Settings of this type of agent."""
    fallback: list["AgentSpec"] = Field(default=[], max_length=5)
    """The agents that take over, in order, while the one before is at a usage limit."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value

    @field_validator("fallback")
    @classmethod
    def _flat(cls, agents: list["AgentSpec"]) -> list["AgentSpec"]:
        if any(agent.fallback for agent in agents):
            raise ValueError("a fallback has none of its own. List them all here, in order")
        return agents

    @field_validator("type")
    @classmethod
    def _own_name(cls, name: str) -> str:
        return ALIASES.get(name, name)


class Step(StoredModel):
    """One thing that an agent did or saw.

    The runtime reads these keys of `content`: `text` of a thought, reasoning or system step; `command`, `input`,
    `file_path` or `path` of a tool call; `output` and `is_error` of an observation; `error` of an error.
    """

    type: StepType
    tool_name: str | None = None
    content: dict[str, Any] = {}
    call_id: str | None = None
    """Pairs an observation with its tool call, where calls can overlap."""


class Usage(StoredModel):
    """The cost of one model call, or a sum of such costs."""

    input_tokens: int = Field(default=0, ge=0, le=10**15)
    """Not counting those that were read from or written to the cache."""
    output_tokens: int = Field(default=0, ge=0, le=10**15)
    cache_read_tokens: int = Field(default=0, ge=0, le=10**15)
    cache_write_tokens: int = Field(default=0, ge=0, le=10**15)
    usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """None when the price is unknown."""

    @property
    def tokens(self) -> int:
        """The tokens that count toward a cap: all but cache reads, which repeat the context on every call."""
        return self.input_tokens + self.output_tokens + self.cache_write_tokens

    @property
    def context_tokens(self) -> int:
        """How full this one call left the context window."""
        return self.tokens + self.cache_read_tokens

    def plus(self, other: "Usage") -> Self:
        """The sum. Its `usd` adds up the prices that are known."""
        known = [usd for usd in (self.usd, other.usd) if usd is not None]
        return type(self)(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cache_read_tokens=self.cache_read_tokens + other.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            usd=sum(known) if known else None,
        )


EndingKind = Literal[
    "completed",  # The agent ended its turn. That says nothing about the quality of its work.
    "errored",  # The agent gave up or exited with an error of its own.
    "timeout",  # The agent ran out of the time that its own settings give it.
    "crashed",  # The agent's process was killed from outside.
    "rate_limited",  # A usage limit; `resets_at` says until when, if the provider does.
    "unavailable",  # Overload, a server error, a network error or a cut stream.
    "key_refused",
    "account_empty",
    "context_full",
    "over_budget",  # The run's budget is spent, or the agent reached `Session.usd_left`.
    "session_limit",  # The runtime ends a session with this and the next two.
    "stalled",
    "spinning",
    "paused",
    "handed_over",  # A usage limit, at which a fallback takes over.
    "deferred",  # A tool call waits for a person, and runs when the conversation is resumed.
]


class Ending(StoredModel):
    """How an agent's run ended."""

    kind: EndingKind = "completed"
    text: str = ""
    """The agent's final answer."""
    detail: str = ""
    """For a person: what went wrong."""
    resets_at: float | None = None
    """Epoch seconds."""


class Permission(StoredModel):
    """The runtime's decision on one tool call."""

    decision: Literal["allow", "deny", "defer"]
    reason: str = ""
