"""A parent workflow's side of the signals with its children, which share its questions, its budget and its pause."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import ValidationError
from temporalio import workflow
from temporalio.exceptions import TemporalError

from doggedly.core.sessions.recovery import AskPerson
from doggedly.model.errors import RunFailed, Unanswered
from doggedly.model.payloads.questions import Answer
from doggedly.model.payloads.subruns import Relayed, RelayReply
from doggedly.workflows.primitives.questions import ask
from doggedly.workflows.primitives.sessions.interruptions import resolve_halt
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.runtime.parent import CHILD_NEEDS, CHILD_WAITS
from doggedly.workflows.runtime.tasks import join

SIGNALS = (CHILD_NEEDS, CHILD_WAITS)


def receive(kernel: Kernel, name: str, payload: Any) -> None:
    with suppress(ValidationError):
        relayed = Relayed.model_validate(payload)
        if handler := kernel.children.get(relayed.child):
            handler(name, relayed)


class ChildLink:
    """A parent's view of one child. The child counts as in flight unless it says that it only waits for people."""

    def __init__(self, kernel: Kernel, id: str) -> None:
        self._kernel = kernel
        self._id = id
        self._requests: list[Relayed] = []
        self._reply_count = 0
        self._busy = False

    @contextmanager
    def connected(self) -> Iterator[None]:
        with self._kernel.children.registered(self._id, self._receive):
            self._set_busy(True)
            try:
                yield
            finally:
                self._set_busy(False)

    async def serve(self) -> None:
        """Answers the child's requests, and passes on each pause and resume."""
        halts, paused = self._kernel.halts, False
        answering: list[asyncio.Task[None]] = []
        try:
            while True:
                await workflow.wait_condition(lambda: bool(self._requests) or halts.is_paused != paused)  # noqa: B023
                answering += [asyncio.create_task(self._answer(request)) for request in self._requests]
                self._requests = []
                if halts.is_paused != paused:
                    paused = halts.is_paused
                    await self._signal("pause" if paused else "resume", None)
        finally:
            await join(answering, cancel=True)

    def _receive(self, name: str, relayed: Relayed) -> None:
        if name == CHILD_NEEDS:
            self._requests.append(relayed)
        else:
            # The id of `child_waits` is `busy`, or the count of replies that the child had seen. If one more is on
            # its way, the child is about to work again.
            self._set_busy(relayed.id != str(self._reply_count))

    async def _answer(self, request: Relayed) -> None:
        halts = self._kernel.halts
        reply = RelayReply(id=request.id, resources=halts.resources)
        try:
            if request.question is not None:
                options = dict(request.question)
                allow_other = options.pop("open_ended")
                given = await ask(allow_other=allow_other, **options)
                reply.answer = Answer(question=request.id, choice=given, text=given.text, by=given.by)
            else:
                cause = request.mark or AskPerson(*request.trouble or ("", ""))
                await resolve_halt(self._kernel, cause, halts.generation)
                await workflow.wait_condition(lambda: not halts.is_halted)
        except RunFailed as error:
            reply.error = str(error)
            reply.unanswered = error.key if isinstance(error, Unanswered) else None
        reply.resources = halts.resources
        reply.confirmed = halts.confirmed
        self._reply_count += 1
        self._set_busy(True)
        await self._signal("reply", reply)

    async def _signal(self, name: str, payload: Any) -> None:
        with suppress(TemporalError):  # The child has ended meanwhile.
            await workflow.get_external_workflow_handle(self._id).signal(name, payload)

    def _set_busy(self, busy: bool) -> None:
        if busy and not self._busy:
            self._kernel.quiescence.start_work()
        elif self._busy and not busy:
            self._kernel.quiescence.end_work()
        self._busy = busy
