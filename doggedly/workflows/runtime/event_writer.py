"""Carries a workflow's events and saved state to the store, in order and in batches."""

import hashlib
from collections import Counter
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from doggedly.model.events import Event
from doggedly.model.payloads.requests import Batch
from doggedly.model.payloads.run import RunState

STORE_TIMEOUT = timedelta(minutes=2)
STORE_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=30))


class WorkflowEventWriter:
    """It uses a local activity, whose input stays out of history and which costs a tenth of a remote one."""

    def __init__(self) -> None:
        self._pending: dict[str, Event] = {}
        self._saved: RunState | None = None
        self._seen: Counter[str] = Counter()
        self._writing = False

    @property
    def idle(self) -> bool:
        return not (self._pending or self._saved or self._writing)

    def emit(self, event: Event) -> None:
        # A workflow task that is retried may see a new signal and emit in another order, after the first try has
        # already written. A key made from the content, not the position, neither loses nor doubles an event then.
        digest = hashlib.sha256(event.model_dump_json(exclude={"at"}).encode()).hexdigest()[:20]
        self._seen[digest] += 1
        self._pending[f"{digest}:{self._seen[digest]}"] = event

    def save(self, saved: RunState) -> None:
        """The state is read when it is written, so it is never behind the events that go with it."""
        self._saved = saved

    async def flush(self) -> None:
        if not self.idle:
            await workflow.wait_condition(lambda: self.idle)

    async def run(self) -> None:
        while True:
            await workflow.wait_condition(lambda: not self.idle)
            batch = Batch(events=self._pending, saved=self._saved)
            self._pending, self._saved, self._writing = {}, None, True
            await workflow.execute_local_activity(
                "record", batch, start_to_close_timeout=STORE_TIMEOUT, retry_policy=STORE_RETRIES
            )
            self._writing = False
