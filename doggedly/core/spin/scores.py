"""The score plateau layer, which reads the scores of failing gates from attempt to attempt."""

import math
from collections.abc import Mapping, Sequence

from doggedly.model.task.spin import Spin, SpinDetection


def plateau(scores: Sequence[Mapping[str, float]], settings: SpinDetection) -> Spin | None:
    """The spin, if the scores are level.

    `scores` has one mapping for each rejected attempt in a row, oldest first, from failing gate to score.
    """
    if not (settings.enabled and settings.score_plateau_enabled):
        return None
    for window, hard in ((settings.score_plateau_window, True), (settings.soft_score_plateau_window, False)):
        recent = scores[-window:]
        if len(recent) == window and _level(recent, settings.score_plateau_delta):
            lines = (f"- {gate}: {', '.join(f'{attempt[gate]:g}' for attempt in recent)}" for gate in recent[-1])
            seen = "\n".join([f"The scores of the failing gates have not moved in {window} attempts:", *lines])
            return Spin(layer="score_plateau", hard=hard, seen=seen)
    return None


def _level(attempts: Sequence[Mapping[str, float]], delta: float) -> bool:
    gates = attempts[0].keys()
    if not gates or any(attempt.keys() != gates for attempt in attempts):
        return False
    return not any(_moves([attempt[gate] for attempt in attempts], delta) for gate in gates)


def _moves(values: list[float], delta: float) -> bool:
    """Whether scores differ by more than `delta`.

    A fraction is measured against its nearer end, so that 990 of 1,000 tests becoming 991 is progress.
    """
    if not all(map(math.isfinite, values)):
        return True
    low, high = min(values), max(values)
    scale = min(high, 1 - low) if low >= 0 and high <= 1 else max(-low, high)
    return high - low > delta * scale
