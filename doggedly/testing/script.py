"""What a scripted model is asked and what it answers, in no provider's format."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from doggedly.core.sessions.own_tools import REPORT, SERVER, SUBMIT

FINAL_REVIEW = "Your job: final review"
CODEX_SUBMIT = f"{SERVER}__submit"
_SUBMIT_SPELLINGS = (SUBMIT, CODEX_SUBMIT, f"{SERVER}-submit", f"{SERVER}_submit", "submit")
"""The submit tool as Claude Code, Codex, Copilot, OpenCode and OpenHands offer it to their models."""


@dataclass(frozen=True)
class Call:
    """A tool call."""

    name: str
    input: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Tokens:
    input: int = 1000
    output: int = 100
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Reply:
    """One answer of the model. Without calls it ends the agent's turn."""

    text: str = ""
    calls: Sequence[Call] = ()
    tokens: Tokens = Tokens()
    wait: float | threading.Event = 0
    """Holds the answer back for so many seconds, or until the event is set."""
    cut: Literal["inside", "after"] | None = None
    """Drops the connection inside the first block, or after it."""
    failure: str | None = None
    """In the Responses API, the error code with which the stream fails, such as `context_length_exceeded`."""
    searches: int = 0
    """How many web searches the provider made for this answer."""


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str = "A scripted error."
    headers: Mapping[str, str] = field(default_factory=dict)
    code: str | None = None
    """The error's code, such as `usage_limit_reached`."""


@dataclass(frozen=True, eq=False)
class Once:
    """A failure that is served one time before the entry that follows it. It takes no step of the script."""

    answer: "Reply | HttpError"


@dataclass(frozen=True)
class Turn:
    role: Literal["user", "model"]
    text: str = ""
    """The text, without what the agent program adds by itself."""
    results: Sequence[str] = ()
    """The results of tool calls."""


@dataclass(frozen=True)
class Request:
    """One model call, as the agent made it."""

    model: str
    system: str
    turns: Sequence[Turn]
    tools: Sequence[str]
    body: Mapping[str, Any]
    """The provider's own JSON."""
    side: bool = False
    """Whether this is the agent program's own request, such as for a title or a summary."""

    @property
    def prompt(self) -> str:
        """All that the user has said."""
        return "\n".join(turn.text for turn in self.turns if turn.role == "user" and turn.text)

    @property
    def results(self) -> list[str]:
        return [result for turn in self.turns for result in turn.results]

    @property
    def step(self) -> int:
        """How many answers the conversation already holds."""
        return sum(1 for turn in self.turns if turn.role == "model")


Answer: TypeAlias = str | Call | Reply | HttpError
Entry: TypeAlias = Answer | Once | Callable[[Request], Answer]
Script: TypeAlias = Sequence[Entry] | Mapping[str, Sequence[Entry]] | Callable[[Request], Answer]


def bash(command: str) -> Call:
    return Call("Bash", {"command": command})


def submit(value: Any) -> Call:
    """A call of Doggedly's submit tool. A result that is not an object goes under `value`, as the tool asks."""
    return Call(SUBMIT, value if isinstance(value, dict) else {"value": value})


def report(outcome: str, summary: str, **more: Any) -> Call:
    """A call of Doggedly's report tool. `more` may hold `caveats`, `commit_message` and `test_changes`."""
    return Call(REPORT, {"outcome": outcome, "summary": summary, **more})


def default_review(script: Script, request: Request) -> str | Call | None:
    """The answer to a final review that the script has no key for: nothing is missing."""
    if callable(script) or f"# {FINAL_REVIEW}\n" not in request.prompt:
        return None
    if isinstance(script, Mapping) and FINAL_REVIEW in script:
        return None
    found = json.dumps({"missing": []})
    tool = next((name for name in _SUBMIT_SPELLINGS if name in request.tools), None)
    if request.step or tool is None:
        return found
    return Call(tool, {"json": found} if tool == CODEX_SUBMIT else {"missing": []})


def choose(script: Script, request: Request, served: set[Once]) -> Answer | Callable[[Request], Answer]:
    """Reads the place in the script from the transcript, so that retries and parallel sessions need no state."""
    if callable(script):
        return script
    entries, step = _conversation(script, request) if isinstance(script, Mapping) else (script, request.step)
    for entry in entries:
        if not isinstance(entry, Once):
            if step == 0:
                return entry
            step -= 1
        elif step == 0 and entry not in served:
            served.add(entry)
            return entry.answer
    return "The script has ended."


def _conversation(scripts: Mapping[str, Sequence[Entry]], request: Request) -> tuple[Sequence[Entry], int]:
    """The first key that a message holds starts its script, and a later message with another key starts that one."""
    chosen, step = None, 0
    for turn in request.turns:
        if turn.role == "model":
            step += 1
        elif turn.text:
            key = next((key for key in scripts if key in turn.text and (key or chosen is None)), chosen)
            if key != chosen:
                chosen, step = key, 0
    if chosen is None:
        raise AssertionError(f"No key of the script, {list(scripts)}, is in the prompt: {request.prompt[:500]!r}")
    return scripts[chosen], step
