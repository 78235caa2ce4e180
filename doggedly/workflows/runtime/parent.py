"""A child workflow's signals to its parent, which alone takes answers and so asks people for the child."""

from typing import Any

from temporalio import workflow

from doggedly.model.errors import Halted, Unanswered
from doggedly.model.payloads.subruns import Relayed, RelayReply
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter
from doggedly.workflows.runtime.halts import Halts
from doggedly.workflows.runtime.quiescence import Quiescence

CHILD_NEEDS = "child_needs"
CHILD_WAITS = "child_waits"
_BUSY = "busy"


class ParentLink:
    def __init__(self, events: WorkflowEventWriter, quiescence: Quiescence, halts: Halts, reply_count: int) -> None:
        info = workflow.info()
        assert info.parent
        self._events = events
        self._quiescence = quiescence
        self._halts = halts
        self._id = info.workflow_id
        self._handle = workflow.get_external_workflow_handle(info.parent.workflow_id)
        self._replies: dict[str, RelayReply] = {}
        self._unanswered: set[str] = set()
        self._open_requests = 0
        self._reply_count = reply_count

    @property
    def reply_count(self) -> int:
        """How many replies have come, through all of this child's executions."""
        return self._reply_count

    def receive(self, reply: RelayReply) -> None:
        """A parent that was reset in Temporal replies again to requests that it had already answered."""
        if reply.id in self._unanswered:
            self._unanswered.remove(reply.id)
            self._replies[reply.id] = reply
            self._reply_count += 1

    async def request(self, **fields: Any) -> RelayReply:
        """Sends one of `Relayed`'s `question`, `mark` and `trouble`, and waits for the reply."""
        id = workflow.uuid4().hex
        self._unanswered.add(id)
        await self._events.flush()
        await self._handle.signal(CHILD_NEEDS, Relayed(child=self._id, id=id, **fields))
        self._open_requests += 1
        try:
            await workflow.wait_condition(lambda: id in self._replies)
        finally:
            self._open_requests -= 1
        reply = self._replies.pop(id)
        self._halts.follow_parent(reply.resources, reply.confirmed)
        if reply.error is not None:
            raise Halted(reply.error) if reply.unanswered is None else Unanswered(reply.error, reply.unanswered)
        return reply

    async def report_waits(self) -> None:
        """Signals whenever the child starts or stops waiting for people alone, so that the run's status is right."""
        reported = _BUSY
        while True:
            await workflow.wait_condition(lambda: self._wait_id() != reported)  # noqa: B023
            reported = self._wait_id()
            await self._handle.signal(CHILD_WAITS, Relayed(child=self._id, id=reported))

    def _wait_id(self) -> str:
        """The count of replies seen, by which the parent knows whether one is still on its way here, or `busy`."""
        only_waits = self._open_requests > 0 and not self._replies and not self._quiescence.is_busy
        return str(self._reply_count) if only_waits else _BUSY
