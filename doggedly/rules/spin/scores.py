"""The layer that reads the scores of failing gates, from attempt to attempt."""

from collections.abc import Mapping, Sequence

from doggedly.model.spin import Spin, SpinDetection


def plateau(scores: Sequence[Mapping[str, float]], settings: SpinDetection) -> Spin | None:
    """`scores` has one mapping for each rejected attempt in a row, oldest first, from failing gate to score."""
    flat = len(scores) >= 3 and bool(scores[-1]) and scores[-1] == scores[-2] == scores[-3]
    if not (settings.enabled and flat):
        return None
    return Spin(layer="score_plateau", hard=False, seen="The last 3 attempts had the same scores.")
