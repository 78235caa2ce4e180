"""The settings of `pair` and `self_critique`, and what their critics submit."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from doggedly.model.agents import AgentSpec
from doggedly.model.base import Written
from doggedly.model.goals import Text


class RoundsConfig(Written):
    max_rounds: int = Field(default=4, ge=1)
    """Rounds of building and criticism, before a person is asked."""
    accept_threshold: float = Field(default=0.85, ge=0, le=1)
    """The least score with which the verdict `accept` counts."""


class PairConfig(RoundsConfig):
    navigator: AgentSpec | None = None
    """The critic. By default the same agent as the builder."""
    navigator_model: Text | None = None
    """The critic's model. By default its agent's."""


class SelfCritiqueConfig(RoundsConfig):
    max_rounds: int = Field(default=5, ge=1)
    """Rounds of building and criticism, before a person is asked."""
    critic_type: Literal["llm", "agent", "shell"] = "llm"
    """The task's judge, a session of the builder's agent, or `critic_command`."""
    critic_model: Text | None = None
    """The model of an `llm` or `agent` critic."""
    critic_command: Text | None = None
    """Exit 0 accepts the work. Otherwise its output goes to the builder."""
    write_progress: bool = True
    """Adds a line about each round to `progress.md`."""

    @model_validator(mode="after")
    def _fits_its_critic(self) -> Self:
        if (self.critic_type == "shell") != bool(self.critic_command):
            raise ValueError("`critic_type: shell` and `critic_command` go together. Give both, or neither")
        if self.critic_command and self.critic_model:
            raise ValueError("a `shell` critic has no model. Remove `critic_model`")
        return self


class Issue(BaseModel):
    description: str = Field(description="What is wrong, and what would mend it.")
    severity: str = Field(default="", description="critical, major or minor.")
    location: str = Field(default="", description="A file, and a line or a name.")


class Critique(BaseModel):
    score: float = Field(ge=0, le=1, strict=True, examples=[1, 0.4], description="0 is useless, and 1 is finished.")
    verdict: Literal["accept", "revise"]
    summary: str = ""
    issues: list[Issue] = []
    suggestions: list[str] = Field(default=[], description="Improvements that the work could do without.")
