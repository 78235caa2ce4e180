"""Settings of the spin detector, and what it finds."""

from typing import Literal

from pydantic import Field

from doggedly.model.base import Record, Written
from doggedly.model.goals import Text

Layer = Literal["exact_loop", "edit_revert", "score_plateau", "semantic_progress", "bucketed_hash", "tool_thrashing"]


class SpinDetection(Written):
    """How an agent that goes round in circles is noticed, and what follows."""

    enabled: bool = True
    on_spin: Literal["terminate_and_retry", "terminate_and_hitl", "switch_strategy"] = "terminate_and_retry"
    """What follows a hard threshold."""
    semantic_layer_enabled: bool = False
    """Whether the judge reads the session now and then. That costs money."""
    semantic_check_every_n_steps: int = Field(default=20, ge=1)
    """Tool calls between two readings."""
    semantic_model: Text | None = None
    """By default the judge's."""


class Spin(Record):
    """A threshold that was crossed."""

    layer: Layer
    hard: bool
    """A hard one ends the session. A soft one steers it."""
    seen: str
    """For the agent and for a person: what repeats, and how often."""
