"""What a run's Slack thread should show, as a function of its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from doggedly.core.sessions import budget
from doggedly.core.text import one_line
from doggedly.model import events as e
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.views.run import RunView
from doggedly.views.outcome import outcome, outcome_of, remarks
from doggedly.views.projections.handlers import EventHandlers
from doggedly.views.slack.blocks import Json, note, question_message
from doggedly.views.wording import cost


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


@dataclass
class _Thread:
    run: RunView
    status: str = "started"
    version: int = 1
    """The cursor of the last event that changed `status`."""
    replies: dict[int, Entry] = field(default_factory=dict)
    waiting: dict[str, tuple[int, Question]] = field(default_factory=dict)
    """The open questions by id, each with the cursor at which it was asked."""

    def reply(self, cursor: int, message: Json, *, loud: bool = False) -> None:
        self.replies[cursor] = Entry(str(cursor), cursor, message, loud=loud)

    def close_question(self, id: str, cursor: int, result: str) -> None:
        if id in self.waiting:
            asked, question = self.waiting.pop(id)
            self.replies[asked] = Entry(str(asked), cursor, question_message(self.run.id, question, result), stale=True)


_handlers = EventHandlers[_Thread]()


@_handlers.on(e.QuestionAsked)
def _asked(state: _Thread, event: e.QuestionAsked) -> None:
    state.waiting[event.question.id] = event.cursor, event.question
    state.reply(event.cursor, question_message(state.run.id, event.question), loud=True)


@_handlers.on(e.QuestionAnswered)
def _answered(state: _Thread, event: e.QuestionAnswered) -> None:
    if waiting := state.waiting.get(event.answer.question):
        state.close_question(event.answer.question, event.cursor, _answer_text(waiting[1], event.answer))


@_handlers.on(e.QuestionClosed)
def _closed(state: _Thread, event: e.QuestionClosed) -> None:
    state.close_question(event.question, event.cursor, f"Closed: {event.reason}")


@_handlers.on(e.BudgetReached)
def _budget(state: _Thread, event: e.BudgetReached) -> None:
    if event.mark.percent < 100:
        state.reply(event.cursor, note(budget.threshold_text(event.mark)))


@_handlers.on(e.RunDelayed)
def _delayed(state: _Thread, event: e.RunDelayed) -> None:
    state.reply(event.cursor, note(event.text), loud=True)


@_handlers.on(e.RunStarted)
def _started(state: _Thread, event: e.RunStarted) -> None:
    for id in list(state.waiting):
        state.close_question(id, event.cursor, "Closed: the run was reset")
    state.status = "started"
    state.version = event.cursor


@_handlers.on(e.RunEnded)
def _ended(state: _Thread, event: e.RunEnded) -> None:
    for id in list(state.waiting):
        state.close_question(id, event.cursor, "Closed: the run has ended")
    state.status = outcome(outcome_of(event))
    state.version = event.cursor
    run = state.run
    details = event.reason, run.branch and f"Branch: {run.branch}", f"Cost: {cost(run.usage)}"
    said = remarks(run) if event.at == run.ended_at else []  # The view knows only the latest end.
    state.reply(event.cursor, note(f"{run.id} {state.status}", *details, *said))


TYPES = _handlers.types()


def thread(run: RunView, events: Iterable[e.Event]) -> tuple[Entry, list[Entry]]:
    """The first message and its replies."""
    state = _Thread(run)
    for event in events:
        _handlers.dispatch(state, event)
    first = Entry("first", state.version, note(f"{run.id} {state.status}", one_line(run.name)))
    return first, list(state.replies.values())


def _answer_text(question: Question, answer: Answer) -> str:
    who = f"Answered{f' by {one_line(answer.by)}' if answer.by else ''} through {one_line(answer.via)}"
    return who if question.secret else f"{who}: {answer.choice}" + (f"\n{answer.text}" if answer.text else "")
