"""Translates ACP's tool call updates into policy calls and steps, as pure functions."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from doggedly.activities.agents.common.limits import clip_content
from doggedly.model.agents import Step, StepType

Json = dict[str, Any]

BY_KIND = {"execute": "Bash", "read": "Read", "search": "Grep", "edit": "Edit", "delete": "Write", "move": "Write"}
CHANGING = ("execute", "edit", "delete", "move")
PATH_KEYS = ("path", "file_path", "filePath")


@dataclass(frozen=True)
class Act:
    """A tool call in the words of the permission policy."""

    call: str
    tool: str
    arguments: Json


@dataclass
class Call:
    """All that is known of one tool call. ACP tells it in pieces, and names no tool."""

    id: str
    fields: Json = field(default_factory=dict)
    reported: bool = False
    asked: bool = False
    allowed: Act | None = None

    def update(self, update: Json) -> None:
        self.fields |= {key: value for key, value in update.items() if value not in (None, {}, [])}

    @property
    def ended(self) -> bool:
        return self.fields.get("status") in ("completed", "failed")


def act(call: str, fields: Json, servers: Iterable[str]) -> Act:
    raw, kind, title = fields.get("rawInput", {}), fields.get("kind") or "other", str(fields.get("title", ""))
    arguments = dict(raw) if isinstance(raw, dict) else {"input": raw}
    if kind not in CHANGING and (tool := mcp_name(title, servers)):
        return Act(call, tool, arguments)
    if kind == "execute":
        # An approval must still fit when the model makes the call again, with other words around the command.
        kept = {key: arguments[key] for key in ("command", "cmd", "input", "cwd", "workdir") if key in arguments}
        return Act(call, "Bash", kept)
    if kind not in BY_KIND:
        # A title may be the model's own words, which must not pass for the name of an MCP tool.
        return Act(call, "WebFetch" if kind == "fetch" else re.sub("_+", "_", title[:80]) or kind, arguments)
    named = any(key in arguments for key in PATH_KEYS)
    if not named and (paths := [place["path"] for place in fields.get("locations", [])]):
        arguments["paths"] = paths
    if kind == "edit" and not named and "*** Begin Patch" in json.dumps(arguments):
        return Act(call, "apply_patch", arguments)
    if kind == "edit" and ("content" in arguments or arguments.get("file_text") is not None):
        return Act(call, "Write", arguments)
    return Act(call, "Glob" if title == "glob" else BY_KIND[kind], arguments)


def mcp_name(spelled: str, servers: Iterable[str]) -> str | None:
    for server in sorted(servers, key=len, reverse=True):
        if found := re.fullmatch(rf"(?:mcp__)?{re.escape(server)}(?:__|[-_/.:])([\w.-]+)", spelled):
            return f"mcp__{server}__{found[1]}"
    return None


def call_step(policy_call: Act) -> Step:
    lifted = {
        key.replace("filePath", "path"): policy_call.arguments[key] for key in PATH_KEYS if key in policy_call.arguments
    }
    if policy_call.tool == "Bash" and "command" in policy_call.arguments:
        lifted["command"] = policy_call.arguments["command"]
    return step("tool_call", {**lifted, "input": policy_call.arguments}, tool=policy_call.tool, call=policy_call.call)


def result_step(call: Call) -> Step:
    blocks = [part["content"] for part in call.fields.get("content", []) if part.get("type") == "content"]
    raw = call.fields.get("rawOutput", "")
    if isinstance(raw, dict):
        raw = next((raw[key] for key in ("content", "output", "message", "error") if key in raw), raw)
    output = "\n".join(map(text_of, blocks)) or (raw if isinstance(raw, str) else json.dumps(raw))
    return step("observation", {"output": output, "is_error": call.fields["status"] == "failed"}, call=call.id)


def text_of(block: Json) -> str:
    return str(block.get("text", f"[{block.get('type')}]"))


def step(kind: StepType, content: Json, *, tool: str | None = None, call: str | None = None) -> Step:
    return Step(type=kind, tool_name=tool, content=clip_content(content), call_id=call)


def outcome(options: list[Json], kind: str) -> Json:
    """The first option of the kind. A lasting one is never taken, as the agent would stop asking."""
    chosen = next((option["optionId"] for option in options if option["kind"] == kind), None)
    return {"outcome": {"outcome": "cancelled"} if chosen is None else {"outcome": "selected", "optionId": chosen}}
