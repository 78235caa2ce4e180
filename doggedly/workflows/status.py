"""Publishes the run's status: as events in the store, as search attributes, and in Temporal's Web UI."""

from typing import Literal

from temporalio import workflow
from temporalio.common import SearchAttributeKey

from doggedly.core.text import headline
from doggedly.model.events import RunEnded, StatusChanged
from doggedly.model.payloads.run import STATUS_ATTRIBUTE, STRATEGY_ATTRIBUTE
from doggedly.model.views.run import GoalState, LiveStatus
from doggedly.workflows.runtime.kernel import Kernel

_STATUS = SearchAttributeKey.for_keyword(STATUS_ATTRIBUTE)
_STRATEGY = SearchAttributeKey.for_keyword(STRATEGY_ATTRIBUTE)

_Status = tuple[Literal["running", "waiting", "paused"], str | None]


class StatusPublisher:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._ended: RunEnded | None = None

    def live_status(self) -> LiveStatus:
        kernel = self._kernel
        status, reason = (self._ended.status, self._ended.reason) if self._ended else self._status()
        return LiveStatus(
            status=status,
            reason=reason,
            commit=kernel.acceptance.head or None,
            goals=[GoalState(id=id, status=status, attempts=n) for id, (status, n) in kernel.goals.statuses.items()],
            questions=kernel.questions.waiting(),
        )

    async def run(self) -> None:
        kernel = self._kernel
        published: _Status | None = None if kernel.options.continued else ("running", None)
        running: list[str] = []
        while True:
            await workflow.wait_condition(lambda: self._status() != published or kernel.activities.running != running)  # noqa: B023
            running = kernel.activities.running
            status, reason = self._status()
            if (status, reason) != published:
                published = status, reason
                kernel.events.emit(StatusChanged(at=workflow.now(), status=status, reason=reason))
                self._index_status(status)
            workflow.set_current_details(self._details(status, reason))

    def index(self, strategy: str) -> None:
        if self._kernel.start.is_searchable:
            workflow.upsert_search_attributes([_STATUS.value_set("running"), _STRATEGY.value_set(strategy)])

    def announce(self, ended: RunEnded) -> None:
        self._ended = ended
        self._index_status(ended.status)
        workflow.set_current_details(self._details("verified" if ended.verified else ended.status, ended.reason))

    def _status(self) -> _Status:
        kernel = self._kernel
        if kernel.halts.is_paused and not kernel.activities.running:
            return "paused", None
        if (
            not kernel.quiescence.is_busy
            and (questions := kernel.questions.waiting())
            and not kernel.questions.has_carried
        ):
            return "waiting", headline(questions[0].text, 200)
        return "running", kernel.quiescence.idle_reason

    def _index_status(self, status: str) -> None:
        if self._kernel.start.is_searchable:
            workflow.upsert_search_attributes([_STATUS.value_set(status)])

    def _details(self, status: str, reason: str | None) -> str:
        """Markdown for the Web UI. Words that are not ours go in code spans."""
        kernel = self._kernel
        lines = [f"**{status}**" + (f": {_code(reason)}" if reason else "")]
        if kernel.options.continued:  # The static summary does not survive continue-as-new.
            lines.insert(0, _code(kernel.task.title))
        if goals := kernel.goals.statuses:
            done = sum(status == "done" for status, _ in goals.values())
            lines.append(f"{done} of {len(goals)} goals done, at commit {_code(kernel.acceptance.head[:10])}")
        lines += [f"Now: {_code(step)}" for step in kernel.activities.running[:10]]
        for question in kernel.questions.waiting()[:10]:
            choices = ", ".join(question.choices) or "any text"
            lines.append(f"Question {_code(question.id)} ({_code(choices)}): {_code(question.text)}")
        return "\n\n".join(lines)


def _code(text: str) -> str:
    return "`" + headline(text, 200).replace("`", "'") + "`"
