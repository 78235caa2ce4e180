"""The settings of the `tree` strategy."""

from typing import Literal, Self

from pydantic import Field, model_validator

from doggedly.model.base import Written
from doggedly.model.goals import Text
from doggedly.model.validators import Seconds


class TreeConfig(Written):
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
