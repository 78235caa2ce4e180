"""Events as the rows of a transcript."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Literal

from doggedly.core.sessions.own_tools import is_own_tool
from doggedly.core.terminal_output import as_printed
from doggedly.core.text import one_line, plain
from doggedly.model import events as e
from doggedly.model.agents import Step
from doggedly.model.base import StoredModel
from doggedly.views.outcome import outcome, outcome_of
from doggedly.views.wording import event_line

PREVIEW_CHARS, PREVIEW_LINES = 900, 8
Kind = Literal["say", "think", "call", "result", "start", "check", "person", "mark", "note"]
Tone = Literal["plain", "good", "bad", "warn"]

_LANE = re.compile(r"^/.*/runs/[^/]+/lanes/[^/]+/")
_TARGETS = ("command", "pattern", "file_path", "path", "url", "query", "description")
_KINDS: dict[str, Kind] = {
    "session.started": "start",
    "check.ended": "check",
    "command": "check",
    "state.entered": "mark",
    "phase.started": "mark",
    "run.ended": "mark",
    "order": "person",
    "message": "person",
    "question.asked": "person",
    "question.answered": "person",
}


class Row(StoredModel):
    cursor: int
    at: datetime
    kind: Kind
    tone: Tone = "plain"
    session: str | None = None
    tool: str | None = None
    call: str | None = None
    """Pairs a result with its call. Without it, see `ResultTitles`."""
    title: str = ""
    text: str = ""
    patch: bool = False
    """The text is a change to a file."""
    cut: bool = False
    """The text is only the beginning."""
    own: bool = False
    """A call of Doggedly's own `submit` or `report` tool."""


def row_of(event: e.Event, *, whole: bool = False) -> Row | None:
    """An event's transcript row. None for an event that people need not read, such as usage."""
    row = _of_step(event, event.step) if isinstance(event, e.StepRecorded) else _of_event(event)
    if row is not None:
        # A call is shown as it is written: no code in it may erase a part.
        is_verbatim = row.kind == "call" or (isinstance(event, e.QuestionAsked) and event.question.key == "permission")
        row.text = text = (plain if is_verbatim else as_printed)(row.text).strip("\n").rstrip()
        if not whole:
            row.text = "\n".join(text[:PREVIEW_CHARS].split("\n")[:PREVIEW_LINES])
            row.cut = row.text != text
    return row


class ResultTitles:
    """For a transcript in which a result stays in its place: says whose it is, unless it follows its call."""

    def __init__(self) -> None:
        self._calls: dict[tuple[str | None, str | None], Row] = {}
        self._previous: Row | None = None

    def rows_of(self, events: Iterable[e.Event]) -> Iterator[Row]:
        """The whole rows that have something to show, without Doggedly's own calls."""
        rows = (row_of(event, whole=True) for event in events)
        return (self._titled(row) for row in rows if row and (row.title or row.text or row.tool) and not row.own)

    def _titled(self, row: Row) -> Row:
        key, previous, self._previous = (row.session, row.call), self._previous, row
        if row.kind == "call":
            overlaps = row.call is None and previous is not None and previous is self._calls.get(key)
            self._calls[key] = row.model_copy(update={"tool": "one of several calls", "title": ""}) if overlaps else row
        elif row.kind == "result" and (call := self._calls.pop(key, None)) and call is not previous:
            row.title = one_line(f"result of {call.tool} {call.title}", 100)
        return row


def _of_step(event: e.StepRecorded, step: Step) -> Row:
    row = Row(cursor=event.cursor, at=event.at, kind="note", session=event.session)
    content = step.content
    if step.type in ("thought", "reasoning"):
        row.kind = "say" if step.type == "thought" else "think"
        row.text = _text(content.get("text", content))
    elif step.type == "observation":
        row.kind = "result"
        row.call = step.call_id
        row.text = _text(content.get("output", content))
        row.tone = "bad" if content.get("is_error") else "plain"
    elif step.type in ("tool_call", "file_change"):
        row.kind = "call"
        row.call = step.call_id
        row.own = is_own_tool(step.tool_name or "")
        row.tool = one_line(
            (step.tool_name or step.type.replace("_", " ")).removeprefix("mcp__").replace("__", " "), 40
        )
        _describe_call(row, content)
    else:
        said = as_printed(_text(content.get("error" if step.type == "error" else "text", content)))
        row.tone = "bad" if step.type == "error" else "plain"
        row.title = one_line(said)
        row.text = "" if row.title == said.strip() else said
    return row


def _describe_call(row: Row, content: dict[str, Any]) -> None:
    given = content.get("input")
    arguments = content | given if isinstance(given, dict) else {"command": given} | content
    arguments.pop("input", None)
    key = next((key for key in _TARGETS if arguments.get(key)), None)
    target = _text(arguments.pop(key)) if key else ""
    row.title = one_line(_LANE.sub("", target) if key in ("file_path", "path") else target)
    match arguments:
        case {"old_string": str(old), "new_string": str(new)}:
            row.text = _marked("-", old) + _marked("+", new)
            row.patch = True
        case {"content": str(new)} if key in ("file_path", "path"):
            row.text = _marked("+", new)
            row.patch = True
        case {"diffs": list(diffs)}:
            row.text = "\n".join(map(_text, diffs))
            row.patch = True
        case _ if key == "command":
            row.text = "" if row.title == target.strip() else target
        case _:
            row.text = "\n".join(f"{name}: {_text(value)}" for name, value in arguments.items() if value is not None)


def _of_event(event: e.Event) -> Row | None:
    title = f"run {outcome(outcome_of(event))}" if isinstance(event, e.RunEnded) else event_line(event)
    if title is None:
        return None
    kind = _KINDS.get(event.type, "note")
    session = getattr(event, "session", None)
    row = Row(cursor=event.cursor, at=event.at, kind=kind, session=session, title=title, tone=_tone(event))
    match event:
        case e.SessionStarted(prompt=text) | e.CommandRan(output=text) | e.RunEnded(reason=str(text)):
            row.text = text
        case e.CheckEnded():
            row.text = event.verdict.output
        case e.QuestionAsked():
            row.text = event.question.text.strip().partition("\n")[2]
        case e.QuestionAnswered():
            row.text = event.answer.text or ""
    return row


def _tone(event: e.Event) -> Tone:
    match event:
        case e.CheckEnded(verdict=verdict) if verdict.passed:
            return "good"
        case e.CheckEnded():
            return "plain" if event.stage == "baseline" else "bad"
        case e.WorkAccepted(overridden=False) | e.RunEnded(verified=True) | e.CommandRan(exit_code=0):
            return "good"
        case e.RunEnded(status="succeeded"):
            return "warn"
        case e.AttemptRejected() | e.RunEnded() | e.GoalChanged() | e.CommandRan():
            return "bad"
        case e.SpinDetected() | e.BudgetReached() | e.WorkAccepted() | e.SessionEnded() | e.QuestionAsked():
            return "warn"
        case e.Notice(level="warning") | e.PermissionDecided(allowed=False):
            return "warn"
    return "plain"


def _marked(sign: str, text: str) -> str:
    return "".join(f"{sign}{line}\n" for line in text.splitlines())


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value == {} else json.dumps(value, ensure_ascii=False)
