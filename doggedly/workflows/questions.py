"""The `ask` primitive."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import ValidationError
from temporalio import workflow

from doggedly.model.errors import RunFailed
from doggedly.model.events import Notice, QuestionAnswered, QuestionAsked
from doggedly.model.questions import Answer, Question
from doggedly.rules.answers import chosen, question_id, take_given
from doggedly.rules.text import headline
from doggedly.workflows.kernel import Kernel, current


class Unanswered(RunFailed):
    """A question needs a person, and the run may not wait for one."""


class Reply(str):
    """The choice that was made, with the words that came with it."""

    text: str | None
    by: str | None

    def __new__(cls, answer: Answer) -> Self:
        reply = super().__new__(cls, answer.choice)
        reply.text, reply.by = answer.text, answer.by
        return reply


async def ask(
    text: str,
    *,
    key: str = "",
    choices: Sequence[str] = (),
    default: str | None = None,
    commit: str | None = None,
    goal: str | None = None,
    once: str | None = None,
) -> Reply:
    """Asks a person, and waits for as long as that takes. With no `choices`, any text is an answer.

    Under the name `once`, an answer other than `abort` is remembered, for work that is begun again from a checkpoint.
    """
    kernel = current()
    if once in kernel.saved.decided:
        return Reply(kernel.saved.decided[once])
    question = _open(
        kernel, Question(id="", key=key, text=text, choices=list(choices), default=default, commit=commit, goal=goal)
    )
    saved = kernel.saved

    def answer() -> Answer | None:
        return next((answer for answer in saved.early_answers if answer.question == question.id), None)

    try:
        if not answer():
            _answer_at_once(kernel, question)
        if not answer() and (kernel.launch.unattended or not kernel.task.hitl.enabled):
            raise Unanswered(f"{headline(text, 300)} Nobody can be asked, as the run is unattended.")
        await workflow.wait_condition(lambda: answer() is not None)
        given = answer()
        assert given
        saved.early_answers.remove(given)
        if once and given.choice != "abort":
            saved.decided[once] = given
        return Reply(given)
    finally:
        saved.open_questions.remove(question)


def waiting_questions(kernel: Kernel) -> list[Question]:
    answered = {answer.question for answer in kernel.saved.early_answers}
    return [question for question in kernel.saved.open_questions if question.id not in answered]


def receive(kernel: Kernel, payload: Any) -> None:
    """Takes an `answer` signal. The first valid answer wins; any other changes nothing."""
    try:
        answer = Answer.model_validate(payload)
    except ValidationError:
        return
    question = next((question for question in waiting_questions(kernel) if question.id == answer.question), None)
    if question and (choice := chosen(question, answer.choice)) is not None:
        answer.choice = choice
        kernel.saved.early_answers.append(answer)
        kernel.emit(QuestionAnswered(at=workflow.now(), answer=answer))


def _open(kernel: Kernel, question: Question) -> Question:
    """Opens the question, unless it is already open from before continue-as-new."""
    for carried in kernel.carried_questions:
        if (carried.key, carried.commit, carried.goal) == (question.key, question.commit, question.goal):
            kernel.carried_questions.remove(carried)
            return carried
    kernel.saved.asked += 1
    question.id = question_id(kernel.saved.asked, question.key, question.commit)
    kernel.saved.open_questions.append(question)
    kernel.emit(QuestionAsked(at=workflow.now(), question=question))
    return question


def _answer_at_once(kernel: Kernel, question: Question) -> None:
    given = take_given(kernel.launch.answers, question.key)
    if given is not None and chosen(question, given) is None:
        text = f"--answers gives {given!r} for {question.key}, which is not one of: {', '.join(question.choices)}."
        kernel.emit(Notice(at=workflow.now(), level="warning", text=text))
    elif given is not None:
        receive(kernel, Answer(question=question.id, choice=given, by="--answers"))
    elif question.default is not None:
        receive(kernel, Answer(question=question.id, choice=question.default, by="default"))
