"""The `Runtime` of a running session, which records the agent's steps and answers its requests."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from doggedly.activities.agents.common.limits import MAX_STEP_CHARS
from doggedly.activities.context import now, retry_outages
from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.session.event_writer import SessionEventWriter
from doggedly.activities.session.hooks import StateHooks
from doggedly.activities.session.permissions import PermissionHandler
from doggedly.core import prompts
from doggedly.core.sessions import agent_report
from doggedly.core.sessions.submissions import refusal_of, refusal_of_exit
from doggedly.core.sessions.watchdog import Watchdog
from doggedly.core.text import bounded
from doggedly.model.agents import Ending, Permission, Step, Usage
from doggedly.model.events import AgentNudged, Notice, OrderGiven, SpinDetected, StepRecorded, UsageRecorded
from doggedly.model.payloads.requests import SessionRequest, Submission
from doggedly.model.task.limits import SessionUsage, Spent
from doggedly.model.task.spin import Spin

_RECENT_STEPS = 100
_TICK_SECONDS = 0.25
_ENDING_BY_ORDER = {
    "pause": Ending(kind="paused"),
    "stop_session": Ending(kind="errored", detail="a person stopped its session"),
    "restart_session": Ending(kind="session_limit", detail="a person restarted it"),
}
_UNPRICED = (
    "The price of {} is unknown, so max_total_usd cannot count it. max_total_tokens still holds. "
    "Give the price in agent.extra.prices, or report `usd` from a custom agent."
)
_UNCOUNTED = (
    "Neither tokens nor a cost were reported for {}, so max_total_usd and max_total_tokens cannot count it. "
    "max_total_hours still holds."
)


class SessionRuntime:
    def __init__(
        self, lease: LaneLease, request: SessionRequest, conversation: str | None, spent: Spent, used: SessionUsage
    ) -> None:
        self._context, self._request, self._redacted = lease.context, request, lease.redacted
        self.conversation_id = conversation
        self.on_conversation: Callable[[str], object] = lambda _: None
        self.submission: Submission | None = None
        self.refusal: str | None = None
        self.recent: deque[Step] = deque(maxlen=_RECENT_STEPS)
        self.watchdog = Watchdog(request.guards, used)
        self.events = SessionEventWriter(lease.context, request.id, request.guards, spent, used)
        self._hooks = StateHooks(request.visit)
        self.permissions = PermissionHandler(lease, request, self.events, used, self._hooks)
        self._steers: asyncio.Queue[str] = asyncio.Queue()
        self.steer = self._steers.put_nowait
        self.outputs: asyncio.Queue[str] = asyncio.Queue()
        """What the agent's calls have printed, to be read for the sandbox's refusals."""
        self._alarm_raised = asyncio.Event()
        self._hook_failure: Ending | None = None
        self._unpriced: list[str] = []
        self._with_tokens: set[str] = set()

    async def run_watchdog(self) -> Ending:
        """Acts on the watchdog's alarms, and returns when the session must end."""
        last_tick = time.monotonic()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_SECONDS):
                    await self._alarm_raised.wait()
            self._alarm_raised.clear()
            tick = time.monotonic()
            self.watchdog.tick(tick - last_tick)
            last_tick = tick
            self._handle_alarms()
            if self.watchdog.ending:
                return self.watchdog.ending

    async def await_turn(self, work: Awaitable[Ending]) -> Ending:
        """An agent's turn does not count until the hooks have seen its last call."""
        ending = await work
        await self._hooks.ended.join()
        await self.outputs.join()
        return self._hook_failure or ending

    async def run_after_tool_hooks(self) -> None:
        while True:
            answer = await self._hooks.after(*await self._hooks.ended.get())
            if answer.action:
                self._hook_failure = Ending(kind="errored", detail=answer.text)
                self.watchdog.end(self._hook_failure)
                self._handle_alarms()
            elif answer.text:
                self._steers.put_nowait(answer.text)
            self._hooks.ended.task_done()

    def apply_order(self, order: OrderGiven) -> None:
        self.watchdog.used.heard = order.cursor
        if order.kind == "steer" and self._request.role != "judge":
            self._steers.put_nowait(prompts.steer(order.text))
        self.watchdog.end(_ENDING_BY_ORDER.get(order.kind))
        self._handle_alarms()

    async def close(self) -> None:
        """Stores the remaining events, once the agent has exited."""
        for model in set(self._unpriced):
            key, text = ("unpriced", _UNPRICED) if model in self._with_tokens else ("uncounted", _UNCOUNTED)
            self.events.add_once(f"{key}:{model}", Notice(at=now(), level="warning", text=text.format(model)))
        await self.events.write()

    def step(self, step: Step) -> None:
        step = Step(
            type=step.type,
            tool_name=bounded(self._redacted(step.tool_name), 200),
            call_id=bounded(step.call_id, 200),
            content=bounded(self._redacted(step.content), MAX_STEP_CHARS),
        )
        self.recent.append(step)
        said = step.content.get("text") if step.type == "thought" else None
        if self._request.reports and isinstance(said, str) and said.strip():
            self.watchdog.used.last_words = agent_report.last_words(said)
        self._hooks.see(step)
        if step.type in ("observation", "error"):
            self.outputs.put_nowait("\n".join(value for value in step.content.values() if isinstance(value, str)))
        self.events.add(StepRecorded(at=now(), session=self._request.id, step=step))
        self.watchdog.step(step)
        self._handle_alarms()

    def usage(
        self, call: str, usage: Usage, *, model: str | None = None, context_window: int | None = None, settles: int = 0
    ) -> None:
        if self.record_usage(call, usage, model, settles, context_window):
            self.watchdog.usage(usage, context_window)
            self.watchdog.spent(self.events.spent)
            self._handle_alarms()

    def record_usage(self, call: str, usage: Usage, model: str | None, settles: int, window: int | None = None) -> bool:
        """Records a model call's usage. False if the call was recorded before."""
        event = UsageRecorded(
            at=now(), session=self._request.id, model=model, usage=usage, settles=settles, context_window=window
        )
        if new := self.events.add_once(f"usage:{self._request.id}:{call[:200]}", event):
            del self._unpriced[:settles]
            name = model or "the agent's model"
            if usage.usd is None:
                self._unpriced.append(name)
            if usage.tokens:
                self._with_tokens.add(name)
        return new

    def alive(self) -> None:
        self.watchdog.alive()

    async def conversation(self, conversation: str) -> None:
        self.conversation_id = conversation
        await retry_outages(self.on_conversation, conversation)
        await retry_outages(self._context.sessions.set_conversation, self._request.id, conversation)

    def submit(self, value: Any) -> str | None:
        self.refusal = self._redacted(refusal_of(value, self._request.result_schema))
        if self.refusal is None and self._request.visit:
            self.refusal = self._redacted(refusal_of_exit(value, self._request.visit.exits))
        if self.refusal is None:
            self.submission = Submission(value=self._redacted(value))
            self.watchdog.submitted()
        return self.refusal

    def report(self, value: Any) -> str | None:
        if refusal := agent_report.refusal(value):
            return self._redacted(refusal)
        texts = {key: item if key == "outcome" else self._redacted(item) for key, item in value.items()}
        self.watchdog.used.report = agent_report.read(texts)
        self.events.write_soon()
        return None

    async def permit(self, tool: str, arguments: dict[str, Any], call: str, *, ask: str = "") -> Permission:
        # The next model call follows this tool's result, so this is the moment to learn what other sessions spent.
        await self.events.write()
        await self._hooks.ended.join()
        self.watchdog.spent(self.events.spent)
        if not self.watchdog.may_call(tool):
            self._alarm_raised.set()
            await asyncio.Future()  # An answer would let the agent go on. The session is about to be ended.
        return await self.permissions.permit(tool, arguments, ask)

    async def ask(
        self,
        question: str,
        choices: list[str],
        call: str,
        *,
        key: str = "agent",
        secret: bool = False,
        descriptions: Mapping[str, str] | None = None,
        multiple: bool = False,
    ) -> str | None:
        return self.permissions.ask(question, choices, key, secret, descriptions or {}, multiple)

    async def next_steer(self) -> str:
        return await self._steers.get()

    def _handle_alarms(self) -> None:
        session, watchdog = self._request.id, self.watchdog
        while watchdog.alarms:
            alarm = watchdog.alarms.pop(0)
            if not isinstance(alarm, Spin):
                self.events.add(AgentNudged(at=now(), session=session, text=alarm.text))
                self._steers.put_nowait(alarm.text)
                continue
            self.events.add(SpinDetected(at=now(), session=session, goal=self._request.goal, spin=alarm))
            if not alarm.hard:
                self._steers.put_nowait(prompts.spin_warning(alarm.seen))
        if watchdog.ending:
            self._alarm_raised.set()
