"""The `ask` primitive."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from datetime import timedelta
from typing import Any, Self

from pydantic import ValidationError
from temporalio import workflow

from doggedly.core.answers import chosen, is_ahead, question_id, take_given, take_resent
from doggedly.core.text import clip, headline
from doggedly.model.errors import RunFailed, Unanswered
from doggedly.model.events import Notice, QuestionAnswered, QuestionAsked, QuestionClosed
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.payloads.requests import QuestionContext, QuestionContextRequest
from doggedly.model.task.hitl import Trigger
from doggedly.workflows.runtime.kernel import Kernel, current
from doggedly.workflows.runtime.notifications import announce

_MAX_TEXT_CHARS = 30_000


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
    open_ended: bool = False,
    default: str | None = None,
    timeout: float | None = None,
    secret: bool = False,
    commit: str | None = None,
    goal: str | None = None,
    trigger: Trigger | None = None,
    once: str | None = None,
    hold: bool = False,
) -> Reply:
    """Asks a person, and waits for as long as that takes, or for `timeout` seconds and then takes `default`.

    With no `choices`, or `open_ended`, any text is an answer. A `secret` answer comes back as the name of a variable,
    such as `$DOGGEDLY_SECRET_KEY`, that later sessions and commands have. Nobody is asked about a `trigger` that the
    task has turned off. Under the name `once`, an answer other than `abort` is remembered, for work that is begun
    again from a checkpoint. `hold` keeps the run from going back to one while it waits.
    """
    kernel = current()
    saved = kernel.saved
    if once in saved.decided:
        return Reply(saved.decided[once])
    if kernel.parent:
        asked = {"key": key, "choices": list(choices), "open_ended": open_ended, "default": default, "timeout": timeout}
        asked |= {"secret": secret, "commit": commit, "goal": goal, "trigger": trigger, "once": once, "text": text}
        relayed = (await kernel.parent.need(question=asked)).answer
        assert relayed
        return Reply(relayed)
    nobody = not kernel.may_ask(trigger)
    question = Question(id="", key=key, text=clip(text, _MAX_TEXT_CHARS), commit=commit, goal=goal, default=default)
    question.choices, question.open_ended, question.secret = list(choices), open_ended, secret
    question = _carried(kernel, question) or await _open(kernel, question, timeout, nobody=nobody)
    why = "it is no longer needed"
    try:
        if not nobody:
            with kernel.pinned() if hold else nullcontext():
                await _wait(kernel, question)
        if answer := _answer_to(kernel, question):
            saved.early_answers.remove(answer)
            saved.decided |= {once: answer} if once and answer.choice != "abort" else {}
            why = ""
            return Reply(answer)
        why = "nobody answered in time" if not nobody else "nobody can be asked, as " + kernel.why_nobody(trigger)
        raise Unanswered(f"{headline(text, 300)} {why.capitalize()}.", key)
    finally:
        saved.open_questions.remove(question)
        if why:
            kernel.emit(QuestionClosed(at=workflow.now(), question=question.id, reason=why))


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
        answer.choice, answer.text = choice, None if question.secret else answer.text
        kernel.saved.early_answers.append(answer)
        kernel.emit(QuestionAnswered(at=workflow.now(), answer=answer))
    elif is_ahead(answer, kernel.saved.asked):
        kernel.resent.append(answer)


def apply_given(kernel: Kernel, question: Question) -> None:
    """Answers an open question from `--answers`, if that has its key."""
    if (given := take_given(kernel.launch.answers, question.key)) is None:
        return
    if chosen(question, given) is not None:
        receive(kernel, Answer(question=question.id, choice=given, via="--answers"))
    else:
        fault = "cannot answer a secret question" if question.secret else f"gives {given!r}, which is not a choice"
        kernel.emit(Notice(at=workflow.now(), level="warning", text=f"--answers for {question.key} {fault}."))


def _answer_to(kernel: Kernel, question: Question) -> Answer | None:
    return next((answer for answer in kernel.saved.early_answers if answer.question == question.id), None)


def _carried(kernel: Kernel, question: Question) -> Question | None:
    """The same question, if it has been open since before continue-as-new."""
    for carried in kernel.carried_questions:
        if (carried.key, carried.commit, carried.goal) == (question.key, question.commit, question.goal):
            kernel.carried_questions.remove(carried)
            return carried
    return None


async def _open(kernel: Kernel, question: Question, timeout: float | None, *, nobody: bool) -> Question:
    hitl, launch = kernel.task.hitl, kernel.launch
    if hitl.require_acknowledgement:
        question.default = None
    timeout = timeout if timeout is not None else hitl.timeout_minutes and hitl.timeout_minutes * 60
    at_once = question.default is not None and (nobody or (timeout is None and not launch.attended))
    tree = None if nobody or at_once or launch.answers.get(question.key) else await _add_standing(kernel, question)
    if timeout is not None and not hitl.require_acknowledgement:
        question.deadline = workflow.now() + timedelta(seconds=timeout)
    kernel.saved.asked += 1
    question.id = question_id(kernel.saved.asked, question, tree)
    kernel.saved.open_questions.append(question)
    kernel.emit(QuestionAsked(at=workflow.now(), question=question))
    for answer in take_resent(kernel.resent, question) if kernel.was_reset else ():
        receive(kernel, answer)
    apply_given(kernel, question)
    if at_once:
        receive(kernel, Answer(question=question.id, choice=question.default or "", via="default"))
    if not (nobody or _answer_to(kernel, question)):
        announce(kernel, question)
    return question


async def _add_standing(kernel: Kernel, question: Question) -> str | None:
    """Returns the tree of the question's commit."""
    request = QuestionContextRequest(origin=kernel.site.origin, head=kernel.saved.head, commit=question.commit)
    with suppress(RunFailed):  # The question matters more than its trimmings.
        standing = await kernel.call("standing", request, QuestionContext, "sum up for a person")
        question.changes, question.spent = standing.changes, standing.spent
        return standing.tree
    return None


async def _wait(kernel: Kernel, question: Question) -> None:
    if _answer_to(kernel, question):
        return
    left = max(question.deadline - workflow.now(), timedelta(milliseconds=1)) if question.deadline else None
    try:
        await workflow.wait_condition(lambda: _answer_to(kernel, question) is not None, timeout=left)
    except TimeoutError:
        if question.default is not None:
            receive(kernel, Answer(question=question.id, choice=question.default, via="timeout"))
