"""Settings of the spin detector, and what it finds."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from doggedly.model.base import ConfigModel, StoredModel
from doggedly.model.task.goals import Text

Layer = Literal["exact_loop", "edit_revert", "score_plateau", "semantic_progress", "bucketed_hash", "tool_thrashing"]
Count = Annotated[int, Field(ge=1, le=1000)]
Repeats = Annotated[int, Field(ge=2, le=1000)]

LADDERS = (
    ("soft_exact_loop_threshold", "exact_loop_threshold", "exact_loop_window"),
    ("edit_revert_soft_threshold", "edit_revert_hard_threshold", "edit_revert_window"),
    ("bucketed_hash_soft_threshold", "bucketed_hash_hard_threshold", "bucketed_hash_window"),
    ("tool_thrashing_soft_threshold", "tool_thrashing_hard_threshold", "tool_thrashing_window"),
    ("soft_score_plateau_window", "score_plateau_window"),
    ("semantic_soft_threshold", "semantic_hard_threshold"),
)
"""In each, no key may exceed the next."""


class SpinDetection(ConfigModel):
    """How an agent that goes round in circles is noticed, and what follows."""

    enabled: bool = True
    on_spin: Literal["terminate_and_retry", "terminate_and_hitl", "switch_strategy"] = "terminate_and_retry"
    """What follows a hard threshold."""

    exact_loop_enabled: bool = True
    soft_exact_loop_threshold: Repeats = 3
    """Times that one call gives one result, with nothing new in between, before the agent is steered."""
    exact_loop_threshold: Repeats = 5
    """The same, before the session is ended."""
    exact_loop_window: Repeats = 40
    """Among this many of the latest tool calls."""

    edit_revert_enabled: bool = True
    edit_revert_soft_threshold: Count = 3
    """Times that one change is undone or redone before the agent is steered."""
    edit_revert_hard_threshold: Count = 6
    """The same, before the session is ended."""
    edit_revert_window: Repeats = 50
    """Among this many of the latest tool calls."""

    bucketed_hash_enabled: bool = True
    bucketed_hash_soft_threshold: Repeats = 3
    """Times that differing calls meet the same error before the agent is steered."""
    bucketed_hash_hard_threshold: Repeats = 5
    """The same, before the session is ended."""
    bucketed_hash_window: Repeats = 12
    """Among this many of the latest tool calls."""

    tool_thrashing_enabled: bool = True
    tool_thrashing_soft_threshold: Repeats = 5
    """Calls in a row that bring nothing new before the agent is steered."""
    tool_thrashing_hard_threshold: Repeats = 8
    """The same, before the session is ended."""
    tool_thrashing_window: Repeats = 30
    """A result is new unless it is among this many of the latest."""

    score_plateau_enabled: bool = True
    soft_score_plateau_window: Repeats = 3
    """Rejected attempts in a row with level scores before the next prompt says so."""
    score_plateau_window: Repeats = 5
    """The same, before `on_spin` applies."""
    score_plateau_delta: float = Field(default=0.02, ge=0, lt=1)
    """Scores are level when they span at most this share of their size."""

    semantic_layer_enabled: bool = False
    """Whether the judge reads the session now and then. That costs money."""
    semantic_check_every_n_steps: int = Field(default=20, ge=1)
    """Tool calls between two readings."""
    semantic_model: Text | None = None
    """By default the judge's."""
    semantic_min_confidence: float = Field(default=0.7, ge=0, le=1)
    """A reading that is less sure counts as no spin."""
    semantic_soft_threshold: Count = 1
    """Readings in a row that find spin before the agent is steered."""
    semantic_hard_threshold: Count = 2
    """The same, before the session is ended."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        """Refuses written values that contradict each other, and moves defaults out of their way."""
        written = set(self.model_fields_set)
        for ladder in LADDERS:
            given = {key: getattr(self, key) for key in ladder if key in written}
            for low, high in pairwise(given):
                if given[low] > given[high]:
                    raise ValueError(
                        f"{low} ({given[low]}) is above {high} ({given[high]}). Lower the first or raise the second"
                    )
            for key, value in self._fitted(ladder, given).items():
                if value != getattr(self, key):
                    setattr(self, key, value)
        return self

    def _fitted(self, ladder: tuple[str, ...], given: dict[str, int]) -> dict[str, int]:
        """A default that must move keeps its distance from the key below, or stays under the key above."""
        values = {key: getattr(self, key) for key in ladder}
        for low, high in pairwise(ladder):
            if high not in given and values[high] <= values[low]:
                values[high] = min(values[low] + _default(high) - _default(low), 1000)
        for high, low in pairwise(reversed(ladder)):
            if low not in given and values[low] >= values[high]:
                room = 1 if low == ladder[0] else 0
                values[low] = max(values[high] - room, min(_default(low), values[high], 2))
        return values


def _default(key: str) -> int:
    return int(SpinDetection.model_fields[key].default)


class Spin(StoredModel):
    """A threshold that was crossed."""

    layer: Layer
    hard: bool
    """A hard one ends the session. A soft one steers it."""
    seen: str
    """For the agent and for a person: what repeats, and how often."""
