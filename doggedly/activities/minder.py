"""The runtime's side of a running session: it takes the agent's reports and answers its requests."""

import asyncio
import json
from typing import Any

import jsonschema

from doggedly.activities.context import Context, blocking, fresh_key, now
from doggedly.model.agents import Permission, Step, Usage
from doggedly.model.events import Event, StepRecorded, UsageRecorded
from doggedly.model.requests import SessionRequest, Submission
from doggedly.rules.text import bounded, clip
from doggedly.store.sessions import Sessions

MAX_STEP_CHARS = 16_000
MAX_SUBMIT_BYTES = 1_000_000
_BATCH_SECONDS = 0.1


class Minder:
    def __init__(self, context: Context, request: SessionRequest, conversation: str | None) -> None:
        self._context, self._request = context, request
        self.conversation_id = conversation
        self.submission: Submission | None = None
        self.refusal: str | None = None
        self._unwritten: dict[str, Event] = {}
        self._news = asyncio.Event()
        self._prefix, self._steps = fresh_key(), 0

    async def keep_writing(self) -> None:
        while True:
            await self._news.wait()
            await asyncio.sleep(_BATCH_SECONDS)
            await self.write()

    async def write(self) -> None:
        self._news.clear()
        batch, self._unwritten = self._unwritten, {}
        if batch:
            try:
                await blocking(self._context.store.append, self._context.run, batch)
            except Exception:
                self._unwritten = batch | self._unwritten
                raise

    def step(self, step: Step) -> None:
        step = Step(
            type=step.type,
            tool_name=bounded(step.tool_name, 200),
            call_id=bounded(step.call_id, 200),
            content=bounded(step.content, MAX_STEP_CHARS),
        )
        self._steps += 1
        self._record(f"{self._prefix}:{self._steps:09}", StepRecorded(at=now(), session=self._request.id, step=step))

    def usage(
        self, call: str, usage: Usage, *, model: str | None = None, context_window: int | None = None, settles: int = 0
    ) -> None:
        event = UsageRecorded(at=now(), session=self._request.id, model=model, usage=usage, settles=settles)
        self._record(f"usage:{self._request.id}:{call[:200]}", event)

    def alive(self) -> None:
        return

    async def conversation(self, conversation: str) -> None:
        self.conversation_id = conversation
        sessions = Sessions(self._context.store.db, self._context.run)
        await blocking(sessions.set_conversation, self._request.id, conversation)

    def submit(self, value: Any) -> str | None:
        self.refusal = _refusal(value, self._request.result_schema)
        if self.refusal is None:
            self.submission = Submission(value=value)
        return self.refusal

    async def permit(self, tool: str, arguments: dict[str, Any], call: str) -> Permission:
        return Permission(decision="allow")

    async def ask(self, question: str, choices: list[str], call: str) -> str | None:
        return "Nobody is there to answer. Decide for yourself, and note the decision."

    async def next_steer(self) -> str:
        return await asyncio.Future()

    def _record(self, key: str, event: Event) -> None:
        self._unwritten.setdefault(key, event)
        self._news.set()


def _refusal(value: Any, schema: dict[str, Any] | None) -> str | None:
    try:
        size = len(json.dumps(value, ensure_ascii=False, allow_nan=False).encode())
        Submission(value=value).model_dump_json()
    except (ValueError, RecursionError) as error:
        return f"it is not plain JSON: {clip(str(error), 200)}"
    if size > MAX_SUBMIT_BYTES:
        return f"it has {size:,} bytes, and the limit is {MAX_SUBMIT_BYTES:,}. Put the bulk in a file."
    faults = jsonschema.Draft202012Validator(schema or {}).iter_errors(value)
    return clip("; ".join(f"{fault.json_path}: {clip(fault.message, 300)}" for fault in faults), 4000) or None
