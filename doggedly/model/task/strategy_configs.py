"""The settings of the strategies `pair`, `self_critique`, `monitor`, `ralph` and `tree`."""

import re
from difflib import get_close_matches
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from doggedly.model.agents import AgentSpec
from doggedly.model.base import ConfigModel
from doggedly.model.task.goals import Text
from doggedly.model.task.validators import Direction, Measured, Seconds


class RoundsConfig(ConfigModel):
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


PLACEHOLDERS = ("base_prompt", "trigger_count", "metric_value", "trigger_output")
_YEAR = 365 * 86_400


class MonitorConfig(ConfigModel):
    trigger_command: Text | None = None
    """Fires when it exits 0."""
    trigger_metric_command: Text | None = None
    """Fires when the last number on its stdout meets the threshold."""
    trigger_threshold: float = 1
    trigger_direction: Direction = "ge"
    """Whether the number must be at least, at most or exactly the threshold."""
    poll_interval_seconds: float = Field(default=30, ge=0.01, le=_YEAR)
    """From the end of one poll or response to the next poll."""
    poll_timeout_seconds: Seconds = 300
    """A command that runs longer is ended, and does not fire."""
    cooldown_seconds: float = Field(default=0, ge=0, le=_YEAR)
    """Nothing fires for this long after a response."""
    max_triggers: PositiveInt | None = None
    """The monitor ends after this many responses. By default it goes on until it is stopped."""
    responder_prompt_template: Text | None = None
    """A response's prompt, with {base_prompt}, {trigger_count}, {metric_value} and {trigger_output} filled in."""

    @field_validator("responder_prompt_template")
    @classmethod
    def _spells_its_placeholders(cls, template: str | None) -> str | None:
        for found in re.finditer(r"\{ ?(\w{1,30})(?:[ :!][^{}]{0,20})?\}", template or ""):
            meant = get_close_matches(found[1].lower(), PLACEHOLDERS, 1, 0.9)
            if meant and found[0][1:-1] != meant[0]:
                raise ValueError(f"`{found[0]}` would not be filled in. Write `{{{meant[0]}}}`")
        return template

    @model_validator(mode="after")
    def _has_a_metric_to_compare(self) -> Self:
        if not self.trigger_metric_command and (self.trigger_threshold, self.trigger_direction) != (1, "ge"):
            raise ValueError("`trigger_threshold` and `trigger_direction` need a `trigger_metric_command`. Add one")
        return self


Aim = Literal["minimize", "maximize"]


class Metric(Measured):
    name: Annotated[Text, Field(max_length=100)] = "metric"
    """What prompts and the report call it."""
    direction: Aim = "minimize"
    timeout_seconds: Seconds | None = None
    """A measurement that runs longer has failed. By default 1.2 times `fixed_minutes_per_iter`."""


class EarlyStopping(ConfigModel):
    """The search ends when `window` iterations together have improved the best value by less than `delta`."""

    window: int = Field(default=10, ge=1, le=1000)
    delta: NonNegativeFloat = 0.001


class RalphConfig(ConfigModel):
    metric: Metric
    mutable_paths: list[Text] = []
    """The files, folders or globs that an iteration may change. By default any."""
    fixed_minutes_per_iter: float = Field(default=5, gt=0, le=7200)
    """The time that the agent is told it has. Its session is ended at 1.5 times this."""
    total_minutes: PositiveFloat = 600
    """Working time, after which no iteration starts."""
    max_iterations: PositiveInt | None = None
    early_stopping: EarlyStopping = Field(default_factory=EarlyStopping)

    @property
    def session_seconds(self) -> float:
        return 90 * self.fixed_minutes_per_iter

    @property
    def measuring_seconds(self) -> float:
        return self.metric.timeout_seconds or 72 * self.fixed_minutes_per_iter


class TreeConfig(ConfigModel):
    width: int = Field(default=3, ge=1, le=16)
    """Trials in a round. They run at once."""
    max_depth: int = Field(default=2, ge=1, le=100)
    """The most rounds. Each starts from the best trial so far."""
    accept_threshold: float = 0.85
    """A winner with this score ends the search."""
    prune_below: float = 0
    """A trial with a lower score cannot win."""
    approaches: list[Text] = Field(default=[], max_length=100)
    """What the trials are told to try, in turn. By default some general ones."""
    scorer_type: Literal["shell", "llm"] | None = None
    """By default `shell` if there is a `scorer_command`, else the judge, else the gates' score."""
    scorer_command: Text | None = None
    """Prints a trial's score, as the last number on stdout. Higher is better."""
    scorer_model: Text | None = None
    """The judge's model, for scoring."""
    scorer_timeout_seconds: Seconds = 1800
    """A scorer that runs longer gives no score."""

    @model_validator(mode="after")
    def _has_one_scorer(self) -> Self:
        if self.scorer_command and (self.scorer_type == "llm" or self.scorer_model):
            raise ValueError("has two scorers. Remove `scorer_command`, or else `scorer_type: llm` and `scorer_model`")
        return self
