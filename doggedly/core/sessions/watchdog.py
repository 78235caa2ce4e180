"""The watchdog of one running session: its budget, its own limits, stalls and spin."""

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
    """Takes a session's steps, usage and clock ticks, and collects the consequences in `alarms` and `ending`."""

    def __init__(self, guards: Guards, used: SessionUsage) -> None:
        self._guards = guards
        self._limits = guards.resources
        self.used = used
        self.alarms: list[Nudge | Spin] = []
        self.ending: Ending | None = None
        """Once set, the session is to be ended at once."""
        self._detector = Detector(guards.spin) if guards.spin.enabled else None
        self._open_calls: set[str | None] = set()
        self._silent_seconds = 0.0
        self._nudged = False
        self._worked = self._submitted = False
        self._over_limit: Ending | None = None
        self._over_budget: Ending | None = None
        self._grace: float = GRACE_SECONDS

    def alive(self) -> None:
        self._silent_seconds = 0.0
        self._nudged = False

    def submitted(self) -> None:
        self._submitted = True

    def step(self, step: Step) -> None:
        self.alive()
        if step.type == "tool_call":
            self._open_calls.add(step.call_id)
            self._worked |= self.used.calls > 0 and step.call_id is None
            self.used.calls += 1
            if self.used.calls > (most := self._limits.max_steps_per_session):
                self._worked = True
                self._note_limit("session_limit", f"it made {counted(most, 'tool call')}")
            self.may_call(step.tool_name or "")
        elif step.type == "observation":
            self._open_calls -= {step.call_id, None}
            self._worked = True
            self.end(self._over_budget)
        if self._detector and not self.ending:
            self._note_spin(self._detector.see(step))

    def may_call(self, tool: str) -> bool:
        """A session that is over a limit ends when it reaches for more work, so one that is finishing may finish.

        It gets at least one tool call, or a prompt that alone fills the context would roll over for ever.
        """
        if not is_own_tool(tool):
            self.end(self._over_budget or (self._over_limit if self._worked and not self._submitted else None))
        return self.ending is None

    def usage(self, usage: Usage, context_window: int | None) -> None:
        self.alive()
        if usage.context_tokens:
            self.end(self._over_budget)
        self.used.tokens += usage.tokens
        summarizer, most = self._guards.summarizer, self._limits.max_tokens_per_session
        if most is not None and self.used.tokens >= most:
            self._note_limit("session_limit", f"it used {counted(self.used.tokens, 'token')}")
        if summarizer.enabled and context_window and usage.context_tokens >= summarizer.trigger * context_window:
            self._note_limit("context_full", f"its context is {usage.context_tokens / context_window:.0%} full")

    def spent(self, spent: Spent) -> None:
        if not self._over_budget and (threshold := budget.exhausted(spent, self._limits, early=self._guards.early)):
            self._over_budget = Ending(kind="over_budget", detail=budget.threshold_text(threshold))

    def judged(self, spinning: bool, confidence: float, reason: str) -> None:
        if self._detector:
            self._note_spin(self._detector.judged(spinning, confidence, reason))

    def tick(self, seconds: float) -> None:
        """Advances the clock, and checks the time limits and stalls."""
        seconds, limits = min(seconds, _MAX_TICK), self._limits
        self.used.seconds += seconds
        if not self._open_calls:
            self._silent_seconds += seconds
        if self._over_budget:
            self._grace -= seconds
        if self._grace <= 0:
            self.end(self._over_budget)
        elif self._guards.timeout is not None and self.used.seconds >= self._guards.timeout:
            self.end(Ending(kind="timeout", detail=f"It had {duration(self._guards.timeout)}."))
        elif self.used.seconds >= limits.max_minutes_per_session * 60:
            self.end(Ending(kind="session_limit", detail=f"it ran for {duration(self.used.seconds)}"))
        elif self._silent_seconds >= limits.stall_hard_seconds:
            self.end(Ending(kind="stalled", detail=f"it was silent for {duration(self._silent_seconds)}"))
        elif self._silent_seconds >= limits.stall_soft_seconds and not self._nudged:
            self._nudged = True
            self.alarms.append(Nudge(prompts.nudge(duration(self._silent_seconds))))

    def _note_spin(self, spin: Spin | None) -> None:
        if spin:
            self.alarms.append(spin)
            self.end(Ending(kind="spinning", detail=spin.seen) if spin.hard else None)

    def _note_limit(self, kind: EndingKind, detail: str) -> None:
        self._over_limit = self._over_limit or Ending(kind=kind, detail=detail)

    def end(self, ending: Ending | None) -> None:
        self.ending = self.ending or ending
