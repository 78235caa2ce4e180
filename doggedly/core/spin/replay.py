"""Runs recorded steps through the detector."""

from dataclasses import dataclass

from doggedly.core.spin.detector import Detector
from doggedly.model.agents import Step
from doggedly.model.task.spin import Spin, SpinDetection


@dataclass
class Outcome:
    """Where the detector warned and stopped, counted in tool calls from 1."""

    calls: int = 0
    warned_at: int | None = None
    stopped_at: int | None = None
    spin: Spin | None = None
    """The one that stopped the session, or else the first warning."""


class Replay:
    def __init__(self, settings: SpinDetection) -> None:
        self._detector = Detector(settings)
        self.outcome = Outcome()

    def see(self, step: Step) -> None:
        outcome = self.outcome
        if step.type == "tool_call":
            outcome.calls += 1
        if outcome.stopped_at is not None or (spin := self._detector.see(step)) is None:
            return
        if spin.hard:
            outcome.stopped_at, outcome.spin = outcome.calls, spin
        elif outcome.warned_at is None:
            outcome.warned_at, outcome.spin = outcome.calls, spin
