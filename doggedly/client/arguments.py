"""Validates a caller's arguments, and turns them into the workflow's input and signals."""

import re
import secrets
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from doggedly.client.reader import RunReader
from doggedly.core.answers import chosen
from doggedly.core.sessions.budget import KEYS, fault_in_raise
from doggedly.core.tasks.parse import parse_task, task_data
from doggedly.core.text import one_line
from doggedly.host.processes import current_tag
from doggedly.loading.pin import pin_functions
from doggedly.loading.repo import repo_folder
from doggedly.model.errors import InputError
from doggedly.model.payloads.questions import MAX_ANSWER_CHARS, Answer, Question
from doggedly.model.payloads.run import RunOptions
from doggedly.model.task.limits import Total
from doggedly.model.task.spec import Task
from doggedly.model.views.run import RunView
from doggedly.views.projections.run import running_sessions

_FILLERS = frozenset({"a", "an", "the", "please"})


Answers = Mapping[str, str | list[str]]
Limits = Mapping[Total, float]


def new_run_id(task: Task) -> str:
    """An id such as `fix-parser-3f2a`: easy to type, and valid as the name of a branch or a folder."""
    title = unicodedata.normalize("NFKD", task.id or task.title).encode("ascii", "ignore").decode().lower()
    words = [word for word in re.findall("[a-z0-9]+", title) if task.id or word not in _FILLERS]
    room = 80 if task.id else 28
    while len(words) > 1 and len("-".join(words)) > room:
        words.pop()
    return f"{'-'.join(words)[:room] or 'run'}-{secrets.token_hex(2)}"


def run_options(answers: Mapping[str, Any] | None, **options: Any) -> RunOptions:
    try:
        return RunOptions(answers=dict(answers or {}), **options)
    except ValidationError:
        raise InputError('answers map a question\'s key to text or a list of texts: {"key": "approve"}') from None


def limits(given: Mapping[Total, float | None] | None) -> dict[Total, float]:
    """Validates the limits, and leaves out those that are None."""
    found = {total: limit for total, limit in (given or {}).items() if limit is not None}
    for total, limit in found.items():
        if total not in KEYS:
            raise InputError(f"there is no limit {one_line(str(total), 60)!r}. Choose from: {', '.join(KEYS)}.")
        whole = total in ("tokens", "sessions")
        if not (isinstance(limit, int | float) and 0 < limit <= 1e15 and not (whole and limit % 1)):
            kind = "whole number" if whole else "number"
            raise InputError(f"the limit on {total} must be a {kind} above 0, and at most 1e15.")
    return found


def steering(text: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_ANSWER_CHARS:
        raise InputError(f"a steer needs some text, of at most {MAX_ANSWER_CHARS:,} characters.")
    return _encodable(text)


def session(view: RunView, wanted: str | None) -> str:
    """The running session with this id or prefix, or with none given the only one."""
    running = running_sessions(view)
    if not running:
        raise InputError(f"run {view.id} has no running session (status: {view.status}).")
    fitting = [id for id in running if wanted is None or id.startswith(wanted.strip().casefold() or "?")]
    if len(fitting) == 1:
        return fitting[0]
    problem = "several running sessions" if fitting else f"no running session {one_line(str(wanted), 64)!r}"
    listing = "".join(f"\n  {id}: {one_line(label, 100)}" for id, label in running.items())
    raise InputError(f"run {view.id} has {problem}. Name one of these with --session:{listing}")


def typed_answer(choice: str, text: str | None, question: str | None, by: str, via: str) -> Answer:
    if max(len(choice), len(text or "")) > MAX_ANSWER_CHARS:
        raise InputError(f"an answer may have at most {MAX_ANSWER_CHARS:,} characters. Shorten it.")
    text = _encodable((text or "").strip()) or None
    return Answer(question=question or "", choice=_encodable(choice), text=text, by=by, via=via[:40])


def _encodable(text: str) -> str:
    """Replaces lone surrogates, which a command line in another encoding arrives with."""
    return text.encode(errors="replace").decode()


def answer_to(run: str, question: Question, typed: Answer) -> Answer:
    """The answer in the question's own spelling. No error repeats a secret."""
    word = typed.choice.strip()
    if not word:
        raise InputError("the answer is empty. Give some text.")
    if question.secret:
        if typed.text or "\0" in word:
            raise InputError("a secret answer is one value, with no --text and no NUL character.")
        return typed.model_copy(update={"question": question.id})
    choice = spelled(question, word)
    if needs_advice(question, choice) and typed.text is None:
        raise InputError(f'`modify` needs your advice for the agent: doggedly answer {run} modify --text "..."')
    if (question.key, choice) == ("budget", "raise") and typed.text and (fault := fault_in_raise(question, typed.text)):
        raise InputError(fault)
    return typed.model_copy(update={"question": question.id, "choice": choice})


def spelled(question: Question, word: str) -> str:
    choice = chosen(question, word) or chosen(question, re.sub(r"[-\s]+", "_", word))
    if choice is None:
        choices = one_line(", ".join(question.choices), 500)
        raise InputError(f"{one_line(word, 60)!r} does not answer question {question.id}. Choose one of: {choices}.")
    return choice


def needs_advice(question: Question, choice: str) -> bool:
    return choice == "modify" and choice in question.choices and not question.open_ended


def open_question(view: RunView, wanted: str | None) -> Question:
    if not view.questions:
        raise InputError(f"run {view.id} has no open question (status: {view.status}).")
    fitting = [q for q in view.questions if wanted is None or q.id.casefold() == wanted.strip().casefold()]
    if len(fitting) == 1:
        return fitting[0]
    problem = "several open questions" if wanted is None else f"no open question {one_line(wanted)!r}"
    listing = "".join(f"\n  {q.id}: {one_line(q.text, 100)}" for q in view.questions[:20])
    raise InputError(f"run {view.id} has {problem}. Name one of these with --question:{listing}")


def task_in(task: Task | Mapping[str, Any], repo: str | Path | None) -> Task:
    """A checked copy, with its functions pinned and the absolute path of its repository."""
    task = parse_task(task_data(task) if isinstance(task, Task) else dict(task))
    pin_functions(task, Path.cwd(), scripts_pinned=True)
    task.workspace.repo = str(repo_folder(repo or task.workspace.repo))
    return task


def only_for_people(reader: RunReader, action: str) -> None:
    if current_tag(reader.settings.home):
        raise InputError(f"an agent or a check of a run cannot {action}. Only a person can, from their own shell.")
