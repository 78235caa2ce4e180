"""The `ask` primitive."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from datetime import timedelta
from typing import Self

from temporalio import workflow

from doggedly.core.calls import Duration, to_seconds, validate_question
from doggedly.core.text import clip, headline
from doggedly.model.errors import RunFailed, Unanswered
from doggedly.model.payloads.activities import QUESTION_CONTEXT
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.payloads.requests import QuestionContextRequest
from doggedly.model.task.hitl import Trigger
from doggedly.workflows.runtime.kernel import Kernel, current
from doggedly.workflows.runtime.questions import NOT_NEEDED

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
    allow_other: bool = False,
    descriptions: Mapping[str, str] | None = None,
    multiple: bool = False,
    default: str | None = None,
    timeout: Duration | None = None,
    secret: bool = False,
    commit: str | None = None,
    goal: str | None = None,
    trigger: Trigger | None = None,
    once: str | None = None,
    hold: bool = False,
) -> Reply:
    """Asks a person, and waits for as long as that takes, or for `timeout` and then takes `default`.

    With no `choices`, or `allow_other`, any text is an answer. A `secret` answer comes back as the name of a variable,
    such as `$DOGGEDLY_SECRET_KEY`, that later sessions and commands have. Nobody is asked about a `trigger` that the
    task has turned off. Under the name `once`, an answer other than `abort` is remembered, for work that is begun
    again from a checkpoint. `multiple` offers several choices at once, which come back as one text with commas.
    `hold` blocks continue-as-new while the question is open.
    """
    validate_question(text, key, choices, default, allow_other=allow_other, secret=secret)
    kernel, seconds = current(), None if timeout is None else to_seconds(timeout)
    if remembered := kernel.questions.remembered(once):
        return Reply(remembered)
    fields = {
        "key": key,
        "choices": list(choices),
        "open_ended": allow_other or multiple,
        "default": default,
        "secret": secret,
    }
    fields |= {"commit": commit, "goal": goal, "descriptions": dict(descriptions or {}), "multiple": multiple}
    if kernel.parent:
        relayed = fields | {"text": text, "timeout": seconds, "trigger": trigger, "once": once}
        reply = await kernel.parent.request(question=relayed)
        assert reply.answer
        return Reply(reply.answer)
    why_unattended = kernel.why_unattended(trigger)
    question = Question.model_validate(fields | {"id": "", "text": clip(text, _MAX_TEXT_CHARS)})
    question = kernel.questions.reclaim(question) or await _open(kernel, question, seconds, bool(why_unattended))
    try:
        if not why_unattended:
            with kernel.quiescence.uninterruptible() if hold else nullcontext():
                await _wait(kernel, question)
    except BaseException:
        kernel.questions.close(question, NOT_NEEDED)
        raise
    if answer := kernel.questions.take_answer(question, once):
        return Reply(answer)
    why = f"nobody can be asked, as {why_unattended}" if why_unattended else "nobody answered in time"
    kernel.questions.close(question, why)
    raise Unanswered(f"{headline(text, 300)} {why.capitalize()}.", key)


async def _open(kernel: Kernel, question: Question, timeout: float | None, unattended: bool) -> Question:
    hitl, questions = kernel.task.hitl, kernel.questions
    if hitl.require_acknowledgement:
        question.default = None
    if timeout is None and hitl.timeout_minutes is not None:
        timeout = hitl.timeout_minutes * 60
    takes_default = question.default is not None and (unattended or (timeout is None and not kernel.options.attended))
    reaches_a_person = not (unattended or takes_default or questions.has_given(question.key))
    tree = await _add_context(kernel, question) if reaches_a_person else None
    if timeout is not None and not hitl.require_acknowledgement:
        question.deadline = workflow.now() + timedelta(seconds=timeout)
    questions.open(question, tree)
    if takes_default:
        questions.receive(Answer(question=question.id, choice=question.default or "", via="default"))
    if not (unattended or questions.answer_to(question)):
        kernel.notifier.announce(question)
    return question


async def _add_context(kernel: Kernel, question: Question) -> str | None:
    """Adds the changes and the spend to the question, and returns the tree of its commit."""
    request = QuestionContextRequest(origin=kernel.start.origin, head=kernel.acceptance.head, commit=question.commit)
    with suppress(RunFailed):  # The question matters more than its context.
        context = await kernel.activities.run(QUESTION_CONTEXT, request, "sum up for a person")
        question.changes, question.spent = context.changes, context.spent
        return context.tree
    return None


async def _wait(kernel: Kernel, question: Question) -> None:
    questions = kernel.questions
    if questions.answer_to(question):
        return
    left = max(question.deadline - workflow.now(), timedelta(milliseconds=1)) if question.deadline else None
    try:
        await workflow.wait_condition(lambda: questions.answer_to(question) is not None, timeout=left)
    except TimeoutError:
        if question.default is not None:
            questions.receive(Answer(question=question.id, choice=question.default, via="timeout"))
