"""What a run's Slack thread should show, as a function of its events."""

from collections.abc import Iterable
from dataclasses import dataclass

from doggedly.core.sessions import budget
from doggedly.core.text import one_line
from doggedly.model import events as e
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.views.run import RunView
from doggedly.views.outcome import outcome, outcome_of, remarks
from doggedly.views.slack.blocks import Json, note, question_message
from doggedly.views.wording import cost

TYPES = ("run.started", "question.asked", "question.answered", "question.closed", "budget.threshold", "run.ended")


@dataclass(frozen=True)
class Entry:
    key: str
    version: int
    """The cursor of the last event that changed it."""
    message: Json
    loud: bool = False
    """Shown in the channel as well as in the thread."""
    stale: bool = False
    """Not worth a new message. One that exists is brought up to date."""


def thread(run: RunView, events: Iterable[e.Event]) -> tuple[Entry, list[Entry]]:
    """The first message and its replies."""
    replies: dict[int, Entry] = {}
    waiting: dict[str, tuple[int, Question]] = {}
    status, version = "started", 1

    def close(id: str, cursor: int, result: str) -> None:
        if id in waiting:
            asked, question = waiting.pop(id)
            replies[asked] = Entry(str(asked), cursor, question_message(run.id, question, result), stale=True)

    for event in events:
        at = event.cursor
        match event:
            case e.QuestionAsked(question=question):
                waiting[question.id] = at, question
                replies[at] = Entry(str(at), at, question_message(run.id, question), loud=True)
            case e.QuestionAnswered(answer=answer) if answer.question in waiting:
                close(answer.question, at, _answered(waiting[answer.question][1], answer))
            case e.QuestionClosed():
                close(event.question, at, f"Closed: {event.reason}")
            case e.BudgetReached(mark=mark) if mark.percent < 100:
                replies[at] = Entry(str(at), at, note(budget.standing(mark)))
            case e.RunStarted():
                for id in list(waiting):
                    close(id, at, "Closed: the run was reset")
                status, version = "started", at
            case e.RunEnded():
                for id in list(waiting):
                    close(id, at, "Closed: the run has ended")
                status, version = outcome(outcome_of(event)), at
                details = event.reason, run.branch and f"Branch: {run.branch}", f"Cost: {cost(run.usage)}"
                said = remarks(run) if event.at == run.ended_at else []  # The view knows only the latest end.
                replies[at] = Entry(str(at), at, note(f"{run.id} {status}", *details, *said))
    return Entry("first", version, note(f"{run.id} {status}", one_line(run.name))), list(replies.values())


def _answered(question: Question, answer: Answer) -> str:
    who = f"Answered{f' by {one_line(answer.by)}' if answer.by else ''} through {one_line(answer.via)}"
    return who if question.secret else f"{who}: {answer.choice}" + (f"\n{answer.text}" if answer.text else "")
