"""The signals between a workflow and its children, by which a run stays one run: one inbox, one budget, one pause."""

import asyncio
from contextlib import suppress
from typing import Any, Self

from pydantic import ValidationError
from temporalio import workflow
from temporalio.exceptions import TemporalError

from doggedly.core.sessions.recovery import AskPerson
from doggedly.model.errors import Halted, RunFailed, Unanswered
from doggedly.model.payloads.questions import Answer
from doggedly.model.payloads.subruns import Relayed, RelayReply
from doggedly.workflows.primitives.questions import ask
from doggedly.workflows.primitives.sessions.interruptions import resolve_halt
from doggedly.workflows.runtime.kernel import Kernel, join

SIGNALS = ("child_needs", "child_waits")


def receive(kernel: Kernel, name: str, payload: Any) -> None:
    with suppress(ValidationError, KeyError):
        relayed = Relayed.model_validate(payload)
        kernel.children[relayed.child].hear(name, relayed)


class Child:
    """A parent's view of one child. The child counts as in flight unless it says that it only waits for people."""

    def __init__(self, kernel: Kernel, id: str) -> None:
        self._kernel, self._id = kernel, id
        self._needs: list[Relayed] = []
        self._replies = 0
        self._busy = False

    def __enter__(self) -> Self:
        self._kernel.children[self._id] = self
        self._set_busy(True)
        return self

    def __exit__(self, *_: object) -> None:
        self._set_busy(False)
        del self._kernel.children[self._id]

    def hear(self, name: str, relayed: Relayed) -> None:
        if name == "child_needs":
            self._needs.append(relayed)
        else:  # Its id counts the replies that it had seen. With one on the way, it is about to work again.
            self._set_busy(relayed.id != str(self._replies))

    async def serve(self) -> None:
        saved, paused = self._kernel.saved, False
        asking: list[asyncio.Task[None]] = []
        try:
            while True:
                await workflow.wait_condition(lambda: bool(self._needs) or saved.paused != paused)  # noqa: B023
                needs, self._needs = self._needs, []
                asking += [asyncio.create_task(self._meet(need)) for need in needs]
                if saved.paused != paused:
                    paused = saved.paused
                    await self._tell("pause" if paused else "resume", None)
        finally:
            await join(asking, cancel=True)

    async def _meet(self, need: Relayed) -> None:
        kernel = self._kernel
        reply = RelayReply(id=need.id, resources=kernel.resources)
        try:
            if need.question is not None:
                given = await ask(**need.question)
                reply.answer = Answer(question=need.id, choice=given, text=given.text, by=given.by)
            else:
                await resolve_halt(kernel, need.mark or AskPerson(*need.trouble or ("", "")), kernel.halts)
                await workflow.wait_condition(lambda: not kernel.halted)
        except RunFailed as error:
            reply.error, reply.unanswered = str(error), error.key if isinstance(error, Unanswered) else None
        reply.resources, reply.confirmed = kernel.resources, kernel.saved.confirmed
        self._replies += 1
        self._set_busy(True)
        await self._tell("reply", reply)

    async def _tell(self, name: str, payload: Any) -> None:
        with suppress(TemporalError):  # It has ended meanwhile.
            await workflow.get_external_workflow_handle(self._id).signal(name, payload)

    def _set_busy(self, busy: bool) -> None:
        self._kernel.in_flight += busy - self._busy
        self._busy = busy


class Parent:
    """A child's way to the workflow that started it."""

    def __init__(self, kernel: Kernel) -> None:
        info = workflow.info()
        assert info.parent
        self._kernel, self._id = kernel, info.workflow_id
        self._handle = workflow.get_external_workflow_handle(info.parent.workflow_id)
        self._replies: dict[str, RelayReply] = {}
        self._unmet: set[str] = set()
        self._open = 0
        self.heard = 0
        """How many replies have come, through all of this child's executions."""

    def hear(self, reply: RelayReply) -> None:
        """A parent that was reset in Temporal replies again to what it had already met."""
        if reply.id in self._unmet:
            self._unmet.remove(reply.id)
            self._replies[reply.id] = reply
            self.heard += 1

    async def need(self, **need: Any) -> RelayReply:
        id = workflow.uuid4().hex
        self._unmet.add(id)
        await self._kernel.recorder.flush()
        await self._handle.signal("child_needs", Relayed(child=self._id, id=id, **need))
        self._open += 1
        try:
            await workflow.wait_condition(lambda: id in self._replies)
        finally:
            self._open -= 1
        reply = self._replies.pop(id)
        self._kernel.saved.resources, self._kernel.saved.confirmed = reply.resources, reply.confirmed
        if reply.error is not None:
            raise Halted(reply.error) if reply.unanswered is None else Unanswered(reply.error, reply.unanswered)
        return reply

    async def keep_told(self) -> None:
        def standing() -> str:
            return str(self.heard) if self._open > len(self._replies) == 0 == self._kernel.in_flight else "busy"

        told = "busy"
        while True:
            await workflow.wait_condition(lambda: standing() != told)  # noqa: B023
            told = standing()
            await self._handle.signal("child_waits", Relayed(child=self._id, id=told))
