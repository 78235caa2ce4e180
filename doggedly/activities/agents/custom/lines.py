"""The line protocol of custom agents, as pure functions."""

import json
import math
from dataclasses import dataclass
from typing import Any, TypeGuard, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from doggedly.activities.agents.common.limits import clip, clip_content
from doggedly.model.agents import Step, StepType, Usage

MAX_LINE_BYTES = 32 * 2**20
STEP_TYPES = get_args(StepType)
MAX_FIGURE = 10**12
# Content that is not an object goes under the key that the runtime reads.
MAIN_KEY = {"tool_call": "input", "observation": "output", "error": "error", "file_change": "changes"}


@dataclass(frozen=True)
class Said:
    """A thought, with the whole of its text."""

    step: Step
    text: str


@dataclass(frozen=True)
class Submitted:
    value: Any


@dataclass(frozen=True)
class Reported:
    value: Any


@dataclass(frozen=True)
class RateLimited:
    resets_at: float | None


class Permit(BaseModel):
    """May this call run?"""

    tool: str
    arguments: dict[str, Any]


class Ask(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(min_length=1)
    choices: list[str] = []
    descriptions: dict[str, str] = {}
    multiple: bool = False
    key: str = Field(default="agent", pattern=r"^[\w.-]{1,100}$")
    secret: bool = False


@dataclass(frozen=True)
class Unreadable:
    """A request that cannot be read. The agent waits for a reply all the same."""

    problem: str


Request = Permit | Ask | Unreadable
Report = Step | Said | Usage | Submitted | Reported | RateLimited | Request


class LineSplitter:
    """Cuts a stream into lines, holding at most `limit` bytes. A longer line comes out as None."""

    def __init__(self, limit: int = MAX_LINE_BYTES) -> None:
        self._limit = limit
        self._parts: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[bytes | None]:
        *ended, rest = chunk.split(b"\n")
        lines = [self.end(piece) for piece in ended]
        self._size += len(rest)
        if self._size > self._limit:
            self._parts.clear()
        else:
            self._parts.append(rest)
        return lines

    def end(self, piece: bytes = b"") -> bytes | None:
        line = b"".join([*self._parts, piece]) if self._size + len(piece) <= self._limit else None
        self._parts, self._size = [], 0
        return line


def error(text: str) -> Step:
    return Step(type="error", content={"error": clip(text)})


def parse_text(line: str) -> list[Report]:
    return [Said(Step(type="thought", content={"text": clip(line)}), line)] if line.strip() else []


def parse_text_or_report(line: str) -> list[Report]:
    """For an agent that prints plain text, and has been asked for a report."""
    reported: list[Report] = [each for each in parse_jsonl(line) if isinstance(each, Reported)]
    return reported or parse_text(line)


def parse_jsonl(line: str) -> list[Report]:
    """What one line reports. Whatever is not a JSON object is a thought."""
    try:
        message = json.loads(line, parse_constant=str)
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        return parse_text(line)
    kind, content = message.get("type"), message.get("content", message)
    if kind == "usage":
        return _usage(content)
    if kind == "rate_limit":
        return _rate_limit(content)
    if kind in ("permit", "ask"):
        return [_request(kind, message.get("tool_name"), content)]
    if kind == "submit":
        return [Submitted(content) if "content" in message else error('A submit line needs a "content" key.')]
    if kind == "report":
        return [Reported(message.get("content"))]
    kind = kind if kind in STEP_TYPES else "thought"
    if not isinstance(content, dict):
        content = {MAIN_KEY.get(str(kind), "text"): content}
    tool, call = (None if (it := message.get(key)) is None else clip(str(it), 200) for key in ("tool_name", "call_id"))
    step = Step(type=kind, tool_name=tool, call_id=call, content=clip_content(content))
    text = content.get("text")
    return [Said(step, text) if kind == "thought" and isinstance(text, str) else step]


def _request(kind: str, tool: Any, content: Any) -> Request:
    try:
        return Permit(tool=tool, arguments=content) if kind == "permit" else Ask.model_validate(content)
    except ValidationError:
        needs = (
            "a tool_name, and an object as content"
            if kind == "permit"
            else "text, choices, descriptions, multiple, key and secret"
        )
        return Unreadable(f"A line of type {kind} takes {needs}.")


def _is_figure(value: Any) -> TypeGuard[float]:
    return type(value) in (int, float) and 0 <= value <= MAX_FIGURE and math.isfinite(value)


def _usage(content: Any) -> list[Report]:
    """Counts the figures that can be read, and makes the rest visible."""
    given = content if isinstance(content, dict) else {}
    given = {key: value for key, value in given.items() if key != "type" and (key, value) != ("usd", None)}
    figures = {
        key: value
        for key, value in given.items()
        if key in Usage.model_fields and _is_figure(value) and (key == "usd" or value == int(value))
    }
    reports: list[Report] = [Usage.model_validate(figures)] if figures else []
    if not figures or figures != given:
        unread = {key: value for key, value in given.items() if key not in figures} or content
        reports.append(
            error(
                f"Not counted in a usage line: {clip(json.dumps(unread), 500)}. "
                f"Its content takes numbers from 0 under {', '.join(Usage.model_fields)}."
            )
        )
    return reports


def _rate_limit(content: Any) -> list[Report]:
    resets_at = content.get("resets_at") if isinstance(content, dict) else content
    # Milliseconds would put the run to sleep for thousands of years.
    if resets_at is None or (_is_figure(resets_at) and resets_at < 1e11):
        return [RateLimited(resets_at)]
    return [RateLimited(None), error(f"resets_at must be epoch seconds, not {clip(json.dumps(resets_at), 200)}.")]
