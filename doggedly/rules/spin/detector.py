"""Follows one session."""

from doggedly.model.agents import Step
from doggedly.model.spin import Spin, SpinDetection


class Detector:
    def __init__(self, settings: SpinDetection) -> None:
        self._settings = settings
        self._last = ""
        self._repeats = self._readings = 0

    def see(self, step: Step) -> Spin | None:
        if not self._settings.enabled or step.type != "tool_call":
            return None
        call = str(step.content.get("command") or step.content)
        self._repeats = self._repeats + 1 if call == self._last else 1
        self._last = call
        if self._repeats != 3 and self._repeats < 6:
            return None
        return Spin(layer="exact_loop", hard=self._repeats >= 6, seen=f"{self._repeats} times in a row: {call}")

    def judged(self, spinning: bool, confidence: float, reason: str) -> Spin | None:
        self._readings = self._readings + 1 if spinning and confidence >= 0.7 else 0
        return Spin(layer="semantic_progress", hard=self._readings > 1, seen=reason) if self._readings else None
