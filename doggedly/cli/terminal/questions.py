"""A question in words: what is needed to decide, and the commands that answer."""

import shlex
from datetime import UTC, datetime

from rich.text import Text

from doggedly.client.arguments import needs_advice
from doggedly.core.answers import notes_on
from doggedly.core.sessions.budget import amount
from doggedly.core.text import counted, duration, one_line, plain
from doggedly.model.payloads.questions import Question
from doggedly.views.wording import question_text

_CHANGED_FILES = 12


def rows(pairs: list[tuple[str, str]]) -> list[Text]:
    return [Text.assemble((f"  {name:<9}", "dim"), plain(value)) for name, value in pairs]


def listed(name: str, values: list[str]) -> list[tuple[str, str]]:
    return [("" if index else name, value) for index, value in enumerate(values)]


def question_lines(run: str, question: Question) -> list[Text]:
    title = Text(f"Question {one_line(question.id)}", "bold yellow")
    facts = rows(_facts(run, question))
    return [title, Text(question_text(question)), Text(), *facts]


def _facts(run: str, question: Question) -> list[tuple[str, str]]:
    changes = [one_line(line) for line in question.changes.splitlines() if line.strip()]
    if len(changes) > _CHANGED_FILES + 2:
        changes = [*changes[:_CHANGED_FILES], f"… {len(changes) - _CHANGED_FILES - 1:,} more", changes[-1]]
    facts = [("Goal", one_line(question.goal or "")), ("Commit", (question.commit or "")[:8])]
    facts += listed("Changes", changes)
    if spent := question.spent:
        parts = [amount("usd", spent.usd)] if spent.usd else []  # Zero can mean that no price is known.
        parts += [counted(spent.tokens, "token"), counted(spent.sessions, "session"), duration(spent.seconds)]
        facts.append(("Spent", ", ".join(parts)))
    facts += terms(question) + listed("Note", [one_line(note, 300) for note in notes_on(question)])
    if question.goal and question.commit:
        facts.append(("Look", f"doggedly diff {run} --goal {shlex.quote(question.goal)}"))
    return [(name, value) for name, value in facts if value]


def terms(question: Question) -> list[tuple[str, str]]:
    """What happens if nobody answers."""
    found = [] if question.default is None or question.secret else [("Default", one_line(question.default))]
    if question.deadline:
        left = (question.deadline - datetime.now(UTC)).total_seconds()
        when = f"in {duration(left)}" if left > 0 else "passed"
        found.append(("Deadline", f"{question.deadline.astimezone():%Y-%m-%d %H:%M} ({when})"))
    return found


def commands(run: str, question: Question, *, named: bool) -> list[str]:
    """The commands that answer a question. With `named`, they cannot answer any other."""
    start = f"doggedly answer {run}" + (f" --question {shlex.quote(question.id)}" if named else "")
    if question.secret:
        return [f"{start} -"]
    answers = []
    for choice in question.choices:
        separator = "-- " if choice.startswith("-") else ""
        advice = ' --text "..."' if needs_advice(question, choice) else ""
        answers.append(f"{separator}{shlex.quote(choice)}{advice}")
    if question.open_ended or not answers:
        answers.append('"..."')
    return [f"{start} {answer}" for answer in answers]
