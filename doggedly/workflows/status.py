"""Keeps the world told: the run's status in the store and in Temporal's Web UI, and its branch."""

from typing import Literal

from temporalio import workflow
from temporalio.common import SearchAttributeKey

from doggedly.core.text import headline
from doggedly.model.events import RunEnded, StatusChanged
from doggedly.model.payloads.run import STATUS_ATTRIBUTE, STRATEGY_ATTRIBUTE
from doggedly.model.views.run import GoalState, LiveStatus
from doggedly.workflows.primitives.questions import waiting_questions
from doggedly.workflows.runtime.kernel import Kernel

_STATUS = SearchAttributeKey.for_keyword(STATUS_ATTRIBUTE)
_STRATEGY = SearchAttributeKey.for_keyword(STRATEGY_ATTRIBUTE)

_Status = tuple[Literal["running", "waiting", "paused"], str | None]


class StatusPublisher:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._ended: RunEnded | None = None

    def live_status(self) -> LiveStatus:
        saved = self._kernel.saved
        status, reason = (self._ended.status, self._ended.reason) if self._ended else self._standing()
        return LiveStatus(
            status=status,
            reason=reason,
            commit=saved.head or None,
            goals=[GoalState(id=id, status=status, attempts=n) for id, (status, n) in saved.goals.items()],
            questions=waiting_questions(self._kernel),
        )

    async def run(self) -> None:
        kernel = self._kernel
        told: _Status | None = None if kernel.launch.continued else ("running", None)
        doing: list[str] = []
        while True:
            await workflow.wait_condition(lambda: self._standing() != told or kernel.doing != doing)  # noqa: B023
            standing, doing = self._standing(), list(kernel.doing)
            if standing != told:
                told = standing
                kernel.emit(StatusChanged(at=workflow.now(), status=told[0], reason=told[1]))
                self._index_status(told[0])
            workflow.set_current_details(self._details(*standing))

    def index(self, strategy: str) -> None:
        if self._kernel.saved.searchable:
            workflow.upsert_search_attributes([_STATUS.value_set("running"), _STRATEGY.value_set(strategy)])

    def announce(self, ended: RunEnded) -> None:
        self._ended = ended
        self._index_status(ended.status)
        workflow.set_current_details(self._details("verified" if ended.verified else ended.status, ended.reason))

    def _standing(self) -> _Status:
        kernel = self._kernel
        if kernel.saved.paused and not kernel.doing:
            return "paused", None
        if not kernel.in_flight and (questions := waiting_questions(kernel)) and not kernel.carried_questions:
            return "waiting", headline(questions[0].text, 200)
        return "running", next(iter(kernel.delays), None)

    def _index_status(self, status: str) -> None:
        if self._kernel.saved.searchable:
            workflow.upsert_search_attributes([_STATUS.value_set(status)])

    def _details(self, status: str, reason: str | None) -> str:
        """Markdown for the Web UI. Words that are not ours go in code spans."""
        saved = self._kernel.saved
        lines = [f"**{status}**" + (f": {_code(reason)}" if reason else "")]
        if self._kernel.launch.continued:  # The static summary does not survive continue-as-new.
            lines.insert(0, _code(self._kernel.task.title))
        if saved.goals:
            done = sum(status == "done" for status, _ in saved.goals.values())
            lines.append(f"{done} of {len(saved.goals)} goals done, at commit {_code(saved.head[:10])}")
        lines += [f"Now: {_code(step)}" for step in self._kernel.doing[:10]]
        for question in waiting_questions(self._kernel)[:10]:
            choices = ", ".join(question.choices) or "any text"
            lines.append(f"Question {_code(question.id)} ({_code(choices)}): {_code(question.text)}")
        return "\n\n".join(lines)


def _code(text: str) -> str:
    return "`" + headline(text, 200).replace("`", "'") + "`"
