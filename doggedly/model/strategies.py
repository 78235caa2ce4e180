"""A task's `strategy`: each kind with its settings."""

from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field, PositiveInt

from doggedly.model.base import Written

Number = TypeVar("Number", bound=float)


def _in_order(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("is `[least, most]`. Put the smaller number first")
    return span


Span = Annotated[tuple[Number, Number], AfterValidator(_in_order)]


class SingleConfig(Written):
    max_attempts_per_goal: int = Field(default=3, ge=1)
    """Sessions that a goal gets before a person is asked."""
    git_commit_each_session: bool = True
    """False squashes a goal's sessions into one commit."""


class SequentialConfig(SingleConfig):
    target_subgoals: PositiveInt | Span[PositiveInt] | None = None
    """How many goals to ask the planner for: a number, or `[least, most]`."""
    max_parallel: int = Field(default=1, ge=1, le=64)
    """How many goals may be worked on at once."""


class Single(Written):
    """One goal, with no plan."""

    kind: Literal["single"] = "single"
    config: SingleConfig = Field(default_factory=SingleConfig)


class Sequential(Written):
    """A graph of goals, given or planned, done in the order of their dependencies."""

    kind: Literal["sequential"] = "sequential"
    config: SequentialConfig = Field(default_factory=SequentialConfig)


# A task that names no kind gets the first.
Strategy = Annotated[Sequential | Single, Field(discriminator="kind")]
