"""Writes a workflow's events and its saved state to the store, in order and in batches."""

import hashlib
from collections import Counter
from datetime import timedelta
from typing import Literal

from temporalio import workflow
from temporalio.common import RetryPolicy

from doggedly.model.events import Event, Notice
from doggedly.model.payloads.activities import RECORD
from doggedly.model.payloads.requests import Batch
from doggedly.model.payloads.run import RunState

STORE_TIMEOUT = timedelta(minutes=2)
STORE_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=30))


class WorkflowEventWriter:
    """Writes through a local activity, whose input stays out of history and which costs a tenth of a remote one."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._pending: dict[str, Event] = {}
        self._state_is_due = False
        self._seen: Counter[str] = Counter()
        self._writing = False

    @property
    def idle(self) -> bool:
        return not (self._pending or self._state_is_due or self._writing)

    def emit(self, event: Event) -> None:
        # A workflow task that is retried may see a new signal and emit in another order, after the first try has
        # already written. A key made from the content, not the position, neither loses nor doubles an event then.
        digest = hashlib.sha256(event.model_dump_json(exclude={"at"}).encode()).hexdigest()[:20]
        self._seen[digest] += 1
        self._pending[f"{digest}:{self._seen[digest]}"] = event

    def log(self, text: str, level: Literal["info", "warning"] = "info") -> None:
        self.emit(Notice(at=workflow.now(), level=level, text=text))

    def save_state(self) -> None:
        """The state is read when the batch is written, so it is never behind the events that go with it."""
        self._state_is_due = True

    async def flush(self) -> None:
        if not self.idle:
            await workflow.wait_condition(lambda: self.idle)

    async def run(self) -> None:
        while True:
            await workflow.wait_condition(lambda: not self.idle)
            batch = Batch(events=self._pending, saved=self._state if self._state_is_due else None)
            self._pending = {}
            self._state_is_due = False
            self._writing = True
            await workflow.execute_local_activity(
                RECORD.name, batch, start_to_close_timeout=STORE_TIMEOUT, retry_policy=STORE_RETRIES
            )
            self._writing = False
