"""Normalizes a tool call for spin detection, whichever agent made it."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from doggedly.model.agents import Step

REMARKS = frozenset({"description", "explanation", "justification", "thought", "timeout", "call_id", "tool_use_id"})
"""Arguments that change from call to call, and not what a call does."""
SCANNED_CHARS = 400

_WAITING_TOOLS = frozenset({"bashoutput", "taskoutput", "agentoutputtool", "monitor", "sleep", "wait", "write_stdin"})
_WAITS = re.compile(r"(?:^|[;&|\n(]|\bdo |\bthen |-l?c ['\"])\s*(?:sleep|wait|watch)(?:\s+[-$\d\"]|\s*(?:$|[;&]))")
_LOOKS = re.compile(
    r"(?:cd \S+ *(?:&&|;) *)?(?:(?:tail|ps|pgrep|jobs|squeue|qstat|nvidia-smi|docker (?:compose )?(?:ps|logs)"
    r"|kubectl (?:get|logs|wait)|gh (?:run|pr checks))\b|(?!git |grep |rg )[^\n;&|]*(?:status|healthz?)(?![\w.]\w))"
)
_SEARCHES = re.compile(
    r"(?:cd \S+ *&& *)?(?:git )?(?:find|grep|rg|glob|search)(?![a-z]|[^\n]*(?:-delete|-exec|xargs|>[^&/]))"
)
_SED = re.compile(r"sed -i\S* +['\"]?\d*s([/|#])(.*?)\1(.*?)\1g?['\"]? +([^\s;&]+)")
_HEREDOC = re.compile(r"cat (?:<<-? ?\S+ )?> ?([^\s>]+)[^\n]*\n")


@dataclass(slots=True)
class Edit:
    """Hashes of the text before and after. `old` is None when the whole file is written."""

    path: str
    old: int | None
    new: int


@dataclass(slots=True)
class Call:
    key: int
    """Equal for calls that do the same."""
    text: str
    """The start of the call, in words."""
    polling: Literal["waits", "looks"] | None
    """Whether it lets time pass, or looks at something that runs by itself."""
    edit: Edit | None
    file: str | None
    """For a tool that works on a file: its path, or an empty text if the call leaves that open."""
    searches: bool


def read_call(step: Step) -> Call:
    tool, arguments = step.tool_name or "", _arguments(step.content)
    path = str(arguments.get("file_path") or arguments.get("path") or "")
    command = arguments.get("command", arguments.get("cmd", arguments.get("input")))
    if isinstance(command, list):
        command = " ".join(map(str, command))
    whole = repr(sorted(arguments.items()))
    if isinstance(command, str) and not path:
        text = command[:SCANNED_CHARS].strip()
        polling, edit = _polling(text), _shell_edit(command)
    else:
        rest = (f"{key}={str(value)[:80]}" for key, value in arguments.items() if key not in ("file_path", "path"))
        text = " ".join(filter(None, (tool, path, *rest)))[:SCANNED_CHARS]
        polling, edit = None, _tool_edit(path, arguments) if path else None
    if tool.lower() in _WAITING_TOOLS:
        polling = "waits"
    file = path or ("" if "edit" in tool.lower() else None)
    searches = bool(_SEARCHES.match(text.lower()))
    return Call(hash((tool, whole)), text or tool or "(an empty call)", polling, edit, file, searches)


def _arguments(content: dict[str, Any]) -> dict[str, Any]:
    nested = content.get("input")
    given = nested if isinstance(nested, dict) else content
    return {key: value for key, value in given.items() if key not in REMARKS} or given


def _polling(command: str) -> Literal["waits", "looks"] | None:
    if ("sleep" in command or "wa" in command) and _WAITS.search(command):
        return "waits"
    return "looks" if _LOOKS.match(command) else None


def _tool_edit(path: str, arguments: dict[str, Any]) -> Edit | None:
    for old, new in (("old_string", "new_string"), ("old_str", "new_str"), ("oldText", "newText"), ("old", "new")):
        if old in arguments:
            return Edit(path, hash(str(arguments[old])), hash(str(arguments.get(new, ""))))
    for whole in ("content", "file_text"):
        if whole in arguments:
            return Edit(path, None, hash(str(arguments[whole])))
    return None


def _shell_edit(command: str) -> Edit | None:
    if found := _SED.match(command, 0, SCANNED_CHARS):
        return Edit(found[4], hash(found[2]), hash(found[3]))
    if found := _HEREDOC.match(command, 0, SCANNED_CHARS):
        return Edit(found[1], None, hash(command[found.end() :]))
    return None
