"""Watches one running session: its budget, its own limits, silence and spin."""

from dataclasses import dataclass

from doggedly.core import prompts
from doggedly.core.sessions import budget
from doggedly.core.sessions.own_tools import is_own_tool
from doggedly.core.spin import Detector
from doggedly.core.text import counted, duration
from doggedly.model.agents import Ending, EndingKind, Step, Usage
from doggedly.model.payloads.requests import Guards
from doggedly.model.task.limits import SessionUsage, Spent
from doggedly.model.task.spin import Spin

GRACE_SECONDS = 2
"""How long an agent whose last model call spent the budget has to end its turn."""
_MAX_TICK = 10
"""A longer gap between two ticks is a suspended machine, and not the agent's doing."""


@dataclass(frozen=True)
class Nudge:
    text: str


class Watchdog:
    """Is told what happens, and collects what is to be done about it in `alarms` and `ending`."""

    def __init__(self, guards: Guards, used: SessionUsage) -> None:
        self._guards, self._limits, self.used = guards, guards.resources, used
        self.alarms: list[Nudge | Spin] = []
        self.ending: Ending | None = None
        """Once set, the session is to be ended at once."""
        self._detector = Detector(guards.spin) if guards.spin.enabled else None
        self._open: set[str | None] = set()
        self._silent, self._nudged = 0.0, False
        self._worked = self._submitted = False
        self._full: Ending | None = None
        self._broke: Ending | None = None
        self._grace: float = GRACE_SECONDS

    def alive(self) -> None:
        self._silent, self._nudged = 0.0, False

    def submitted(self) -> None:
        self._submitted = True

    def step(self, step: Step) -> None:
        self.alive()
        if step.type == "tool_call":
            self._open.add(step.call_id)
            self._worked |= self.used.calls > 0 and step.call_id is None
            self.used.calls += 1
            if self.used.calls > (most := self._limits.max_steps_per_session):
                self._worked = True
                self._fill("session_limit", f"it made {counted(most, 'tool call')}")
            self.may_call(step.tool_name or "")
        elif step.type == "observation":
            self._open -= {step.call_id, None}
            self._worked = True
            self.end(self._broke)
        if self._detector and not self.ending:
            self._spun(self._detector.see(step))

    def may_call(self, tool: str) -> bool:
        """A session that is over a limit ends when it reaches for more work, so one that is finishing may finish.

        It gets at least one tool call, or a prompt that alone fills the context would roll over for ever.
        """
        if not is_own_tool(tool):
            self.end(self._broke or (self._full if self._worked and not self._submitted else None))
        return self.ending is None

    def usage(self, usage: Usage, context_window: int | None) -> None:
        self.alive()
        if usage.context_tokens:
            self.end(self._broke)
        self.used.tokens += usage.tokens
        summarizer, most = self._guards.summarizer, self._limits.max_tokens_per_session
        if most is not None and self.used.tokens >= most:
            self._fill("session_limit", f"it used {counted(self.used.tokens, 'token')}")
        if summarizer.enabled and context_window and usage.context_tokens >= summarizer.trigger * context_window:
            self._fill("context_full", f"its context is {usage.context_tokens / context_window:.0%} full")

    def spent(self, spent: Spent) -> None:
        if not self._broke and (mark := budget.exhausted(spent, self._limits, early=self._guards.early)):
            self._broke = Ending(kind="over_budget", detail=budget.standing(mark))

    def judged(self, spinning: bool, confidence: float, reason: str) -> None:
        if self._detector:
            self._spun(self._detector.judged(spinning, confidence, reason))

    def tick(self, seconds: float) -> None:
        """Lets time pass."""
        seconds, limits = min(seconds, _MAX_TICK), self._limits
        self.used.seconds += seconds
        self._silent += 0 if self._open else seconds
        self._grace -= seconds if self._broke else 0
        if self._grace <= 0:
            self.end(self._broke)
        elif self._guards.timeout is not None and self.used.seconds >= self._guards.timeout:
            self.end(Ending(kind="timeout", detail=f"It had {duration(self._guards.timeout)}."))
        elif self.used.seconds >= limits.max_minutes_per_session * 60:
            self.end(Ending(kind="session_limit", detail=f"it ran for {duration(self.used.seconds)}"))
        elif self._silent >= limits.stall_hard_seconds:
            self.end(Ending(kind="stalled", detail=f"it was silent for {duration(self._silent)}"))
        elif self._silent >= limits.stall_soft_seconds and not self._nudged:
            self._nudged = True
            self.alarms.append(Nudge(prompts.nudge(duration(self._silent))))

    def _spun(self, spin: Spin | None) -> None:
        if spin:
            self.alarms.append(spin)
            self.end(Ending(kind="spinning", detail=spin.seen) if spin.hard else None)

    def _fill(self, kind: EndingKind, detail: str) -> None:
        self._full = self._full or Ending(kind=kind, detail=detail)

    def end(self, ending: Ending | None) -> None:
        self.ending = self.ending or ending
