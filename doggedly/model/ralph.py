"""The settings of the `ralph` strategy."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from doggedly.model.base import Written
from doggedly.model.goals import Text
from doggedly.model.validators import Measured, Seconds

Aim = Literal["minimize", "maximize"]


class Metric(Measured):
    name: Annotated[Text, Field(max_length=100)] = "metric"
    """What prompts and the report call it."""
    direction: Aim = "minimize"
    timeout_seconds: Seconds | None = None
    """A measurement that runs longer has failed. By default 1.2 times `fixed_minutes_per_iter`."""


class EarlyStopping(Written):
    """The search ends when `window` iterations together have improved the best value by less than `delta`."""

    window: int = Field(default=10, ge=1, le=1000)
    delta: NonNegativeFloat = 0.001


class RalphConfig(Written):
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
