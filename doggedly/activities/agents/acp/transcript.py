"""Turns an agent's stream of updates into steps."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from doggedly.activities.agents.acp import calls
from doggedly.activities.agents.acp.calls import Act, Call, Json
from doggedly.activities.agents.acp.dialect import Dialect
from doggedly.activities.agents.common.limits import MAX_TEXT_CHARS, clip
from doggedly.model.agents import StepType

SPEECH: dict[str, StepType] = {"agent_message_chunk": "thought", "agent_thought_chunk": "reasoning"}


class Transcript:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect, self._runtime = dialect, dialect.runtime
        self._kind: StepType = "thought"
        self._pieces: list[str] = []
        self._changed = asyncio.Event()
        self.open: dict[str, Call] = {}
        """The calls that have not ended."""
        self.answer = ""
        """What the model said after its last call."""

    def take(self, update: Json) -> Call | None:
        """Returns the call that this update ends."""
        name = update["sessionUpdate"]
        if name in SPEECH and not self._dialect.is_noise(update):
            self._runtime.alive()
            if SPEECH[name] != self._kind:
                self.flush()
            self._kind = SPEECH[name]
            self._pieces.append(calls.text_of(update["content"]))
        elif name in ("tool_call", "tool_call_update"):
            self._runtime.alive()
            return self._progress(update)
        return None

    def call(self, id: str) -> Call:
        return self.open.setdefault(id, Call(id))

    def report(self, call: Call, act: Act | None = None) -> None:
        """Reports a call once, when it is asked about or has ended. Before that its arguments may be partial."""
        if not call.reported:
            call.reported = True
            self._runtime.step(calls.call_step(act or calls.act(call.id, call.fields, self._dialect.servers)))

    def flush(self) -> None:
        if text := "".join(self._pieces).strip():
            self._runtime.step(calls.step(self._kind, {"text": text}))
            if self._kind == "thought":
                self.answer = clip(text, MAX_TEXT_CHARS)
        self._pieces.clear()

    async def until(self, condition: Callable[[], object], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()

    def _progress(self, update: Json) -> Call | None:
        self.flush()
        self.answer = ""
        call = self.call(update["toolCallId"])
        if update.get("status") in ("completed", "failed"):
            call.fields.pop("content", None)  # Until now it described the call, and not its result.
            if "title" in call.fields:
                update = update | {"title": None}
        call.update(update)
        self._changed.set()
        if not call.ended:
            return None
        self.report(call)
        self._runtime.step(calls.result_step(call))
        return self.open.pop(call.id)
