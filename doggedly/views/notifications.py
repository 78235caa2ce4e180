"""Notifications: who gets which, and what they say as text and as JSON."""

import hashlib
import hmac
from collections.abc import Mapping, Sequence
from datetime import UTC
from typing import Any

from doggedly.core.answers import notes_on
from doggedly.core.sessions import budget
from doggedly.core.text import clip, headline, one_line, plain
from doggedly.model.errors import SetupError
from doggedly.model.events import RunDelayed, RunEnded
from doggedly.model.payloads.notifications import Notification
from doggedly.model.payloads.questions import Question
from doggedly.model.task.limits import BudgetThreshold
from doggedly.model.task.notifications import Channel, ChannelType, variable_in, wanted_form
from doggedly.model.views.run import RunSummary, RunView
from doggedly.views.outcome import outcome, outcome_of, remarks


def notifications(
    channels: Sequence[Channel], what: Question | BudgetThreshold | RunDelayed | RunEnded, execution: str, head: str
) -> list[Notification]:
    fields: dict[str, Any]
    if isinstance(what, Question):
        subject = what.id
        fields = {
            "question": what.model_copy(update={"text": clip(what.text, 8000), "changes": clip(what.changes, 2000)})
        }
    elif isinstance(what, BudgetThreshold):
        subject = f"{what.total} {what.limit} {what.percent}"
        fields = {"mark": what}
    elif isinstance(what, RunDelayed):
        # Sessions that wait side by side are told of once.
        subject, fields = f"delay {what.at.date()}", {"delay": what.text}
    else:
        reason = what.reason and clip(what.reason, 2000)
        ended = outcome_of(what).model_copy(update={"reason": reason, "commit": head or None})
        subject, fields = "end", {"outcome": ended}
    places = dict.fromkeys((channel.type, channel.target.strip()) for channel in channels if channel.target)
    return [
        Notification(id=_digest(f"{execution} {subject} {type} {target}"), type=type, target=target, **fields)
        for type, target in places
    ]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def resolved(type: ChannelType, target: str, env: Mapping[str, str]) -> str:
    """The target, or its variable's value. That may be a secret, so no error quotes it."""
    if (name := variable_in(target)) is None:
        return target.strip()
    if not (value := env.get(name, "").strip()):
        raise SetupError(f"{name} is not set in the shell that started the run")
    if form := wanted_form(type, value):
        raise SetupError(f"{name} must be {form}")
    return value


def is_url(target: str) -> bool:
    return "://" in target


def title(run: RunSummary, notification: Notification) -> str:
    if notification.question:
        return f"{run.id} asks: {one_line(headline(notification.question.text, 120))}"
    if notification.mark:
        return f"{run.id}: {budget.threshold_text(notification.mark)}"
    if notification.delay:
        return f"{run.id}: {one_line(notification.delay, 400)}"
    assert notification.outcome
    return f"{run.id} {outcome(notification.outcome)}"


def facts(question: Question) -> list[str]:
    """What helps to decide, besides the question's text and its changes."""
    lines = [one_line(note, 300) for note in notes_on(question)]
    if question.goal:
        lines.append(f"Goal: {one_line(question.goal)}")
    if question.commit:
        lines.append(f"Commit: {question.commit[:10]}")
    if question.spent:
        totals = [budget.amount(total, value) for total, value in question.spent.totals().items() if value]
        if totals:
            lines.append(f"Spent: {', '.join(totals)}")
    if question.deadline:
        default = "" if question.default is None else f", then the answer is {one_line(question.default, 75)}"
        lines.append(f"Waits until {question.deadline.astimezone(UTC):%Y-%m-%d %H:%M} UTC{default}")
    return lines


def how_to_answer(run: str, question: Question) -> str:
    if question.secret:
        return f"The answer is a secret, so give it in a terminal: doggedly answer {run} - --question {question.id}"
    answer = "CHOICE" if question.choices else "TEXT"
    return f"To answer in a terminal: doggedly answer {run} {answer} --question {question.id}"


def body(run: RunView, notification: Notification) -> str:
    parts = [one_line(run.name)]
    if question := notification.question:
        choices = one_line(", ".join(question.choices), 2000)
        parts += [question.text, question.changes, "\n".join(facts(question)), choices and f"Choices: {choices}"]
        parts.append(how_to_answer(run.id, question))
    else:
        parts.append(title(run, notification))
        if notification.outcome:
            parts += [notification.outcome.reason or "", *remarks(run), f"Branch: {run.branch}" if run.branch else ""]
        parts.append(f"To see more: doggedly show {run.id}")
    return plain("\n\n".join(filter(None, parts)))


def payload(run: RunSummary, notification: Notification) -> dict[str, Any]:
    """The body of a webhook."""
    if notification.question:
        type = "question.asked"
    elif notification.mark:
        type = "budget.threshold"
    elif notification.delay:
        type = "run.delayed"
    else:
        type = "run.ended"
    about = notification.model_dump(mode="json", include={"question", "mark", "outcome"})
    heading = {"id": notification.id, "type": type, "run": run.id, "name": run.name, "branch": run.branch}
    return {**heading, "text": title(run, notification), **{key: value for key, value in about.items() if value}}


def signature(secret: str, timestamp: str, content: bytes) -> str:
    key = secret.encode(errors="surrogateescape")
    return "sha256=" + hmac.new(key, timestamp.encode() + b"." + content, hashlib.sha256).hexdigest()
