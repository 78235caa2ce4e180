"""Sends an answer, and finds out whether it counted."""

import asyncio
from collections.abc import Mapping

from doggedly.client import requests, waiting
from doggedly.client.errors import TooLate, Unknown
from doggedly.client.records import Records
from doggedly.host.secret_answers import save_secret
from doggedly.host.shell_env import save_env
from doggedly.model.errors import InputError
from doggedly.model.events import Event, QuestionAnswered, QuestionClosed, RunEnded
from doggedly.model.questions import Answer
from doggedly.rules.lines import one_line

_ABOUT_KEYS = ("key", "account")
_SETTLING = ("question.answered", "question.closed")


async def answer(records: Records, run: str, typed: Answer, env: Mapping[str, str] | None) -> Answer:
    """`typed.question` is empty for the one open question."""
    view, wanted = await asyncio.to_thread(records.view, run), typed.question.strip().casefold()
    past = wanted and all(question.id.casefold() != wanted for question in view.questions)
    if past and (fate := await asyncio.to_thread(_fate, records, run, wanted, 0, _SETTLING)):
        raise _too_late(run, fate)
    question = requests.open_question(view, typed.question or None)
    sent = requests.answer_to(run, question, typed)
    server = await waiting.reach(records)
    if question.secret and sent.choice != f"${question.secret_variable}":
        if view.origin and view.origin.shared:
            name = question.secret_variable
            raise InputError(f"a secret cannot travel to a cluster. Set {name} on its workers, and answer '${name}'.")
        sent.choice = save_secret(records.settings, run, question, sent.choice)
    if env is not None and question.key in _ABOUT_KEYS:
        save_env(records.settings, run, env)
    try:
        await server.signal(run, "answer", sent)
    except Unknown:
        await waiting.reconcile(records, server, run)
        raise TooLate(f"run {run} has ended, so the answer changes nothing.") from None

    fate = await waiting.receipt(lambda: _fate(records, run, question.id, view.cursor, (*_SETTLING, "run.ended")))
    if fate is None or (isinstance(fate, QuestionAnswered) and fate.answer == sent):
        return sent
    raise _too_late(run, fate)


def _fate(records: Records, run: str, question: str, after: int, types: tuple[str, ...]) -> Event | None:
    for event in records.store.events(run, after, types):
        match event:
            case QuestionAnswered(answer=Answer(question=id)) | QuestionClosed(question=id) if id != question:
                continue
        return event
    return None


def _too_late(run: str, fate: Event) -> TooLate:
    if isinstance(fate, QuestionAnswered):
        won = fate.answer
        who = f" by {one_line(won.by, 60)}" if won.by else ""
        why = f"question {won.question} was already answered{who} (via {one_line(won.via)}): {one_line(won.choice, 60)}"
    elif isinstance(fate, QuestionClosed):
        why = f"question {fate.question} is closed: {one_line(fate.reason).rstrip('.')}"
    else:
        assert isinstance(fate, RunEnded)
        why = f"run {run} has ended ({fate.status})"
    return TooLate(f"{why}. Your answer changes nothing.")
