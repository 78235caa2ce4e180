"""The spin detector: follows one session, and says when a layer crosses a threshold."""

from doggedly.core.spin.layers import EditRevert, ExactLoop, SameError, SpinLayer, Thrashing
from doggedly.core.spin.moves import Move, Pairing
from doggedly.core.text import clip
from doggedly.model.agents import Step
from doggedly.model.task.spin import Spin, SpinDetection

CALM_CALLS = 8
"""An episode is over after this many calls in a row below every threshold."""


class Detector:
    def __init__(self, settings: SpinDetection) -> None:
        self._settings = settings
        self._layers = _layers(settings) if settings.enabled else []
        self._pairing = Pairing()
        self._calm = CALM_CALLS
        self._readings = 0

    def see(self, step: Step) -> Spin | None:
        """Takes every step, in order. A soft spin comes once in an episode, and a hard one whenever it holds."""
        if not self._layers:
            return None
        move = self._pairing.feed(step)
        if step.type == "file_change" and not self._pairing.editing:
            self._forget()  # The calls do not show this change, so a repeat may be a test of it.
        return self._weigh(move) if move else None

    def judged(self, spinning: bool, confidence: float, reason: str) -> Spin | None:
        """Takes each reading of the model layer."""
        settings = self._settings
        found = settings.enabled and spinning and confidence >= settings.semantic_min_confidence
        self._readings = self._readings + 1 if found else 0
        hard = self._readings >= settings.semantic_hard_threshold
        if not hard and self._readings != settings.semantic_soft_threshold:
            return None
        seen = f"A model that read the latest steps found no progress: {clip(reason.strip(), 1000)}"
        return Spin(layer="semantic_progress", hard=hard, seen=seen)

    def _forget(self) -> None:
        for layer in self._layers:
            layer.forget()

    def _weigh(self, move: Move) -> Spin | None:
        if move.call.polling == "waits":
            self._forget()
        if move.call.polling or move.result.under_way:
            return None
        crossed = [(layer, count) for layer in self._layers if (count := layer.count(move)) >= layer.soft]
        fresh = self._calm >= CALM_CALLS
        self._calm = 0 if crossed else self._calm + 1
        hard = [(layer, count) for layer, count in crossed if count >= layer.hard]
        if not (hard or (crossed and fresh)):
            return None
        layer, count = (hard or crossed)[0]
        return Spin(layer=layer.layer, hard=bool(hard), seen=layer.describe(count))


def _layers(s: SpinDetection) -> list[SpinLayer]:
    """Where two cross at once, the earlier one is reported."""
    layers: list[SpinLayer] = []
    if s.edit_revert_enabled:
        layers.append(EditRevert(s.edit_revert_soft_threshold, s.edit_revert_hard_threshold, s.edit_revert_window))
    if s.exact_loop_enabled:
        layers.append(ExactLoop(s.soft_exact_loop_threshold, s.exact_loop_threshold, s.exact_loop_window))
    if s.bucketed_hash_enabled:
        layers.append(SameError(s.bucketed_hash_soft_threshold, s.bucketed_hash_hard_threshold, s.bucketed_hash_window))
    if s.tool_thrashing_enabled:
        layers.append(
            Thrashing(s.tool_thrashing_soft_threshold, s.tool_thrashing_hard_threshold, s.tool_thrashing_window)
        )
    return layers
