"""Translates Codex's items and errors into steps and endings, as pure functions."""

import json
import shlex
from contextlib import suppress
from pathlib import PurePosixPath

from doggedly.activities.agents.codex.rpc import Json
from doggedly.activities.agents.common.endings import BY_STATUS, provider_failure
from doggedly.activities.agents.common.limits import clip_content
from doggedly.model.agents import Ending, EndingKind, Step, StepType

BY_ERROR: dict[str, EndingKind] = {
    "contextWindowExceeded": "context_full",
    "context_length_exceeded": "context_full",
    "unauthorized": "key_refused",
    "usageLimitExceeded": "rate_limited",
    "rateLimitExceeded": "rate_limited",
    "serverOverloaded": "unavailable",
    "internalServerError": "unavailable",
    "flexUnavailable": "unavailable",
    "policyCapacityUnavailable": "unavailable",
}


def script(command: str) -> str:
    """The command as the model wrote it, without the shell that Codex put around it."""
    with suppress(ValueError):
        match shlex.split(command):
            case [shell, "-c" | "-lc", line] if shell[:1] == "/" and PurePosixPath(shell).name in ("bash", "zsh", "sh"):
                return line
    return command


def call(item: Json) -> tuple[str, Json] | None:
    """The tool and arguments of an item that is a tool call, under the names that the policy knows."""
    match item["type"]:
        case "commandExecution":
            return "Bash", {"command": script(item["command"])}
        case "fileChange":
            changes = item["changes"]
            paths = [path for change in changes for path in (change["path"], change["kind"].get("move_path")) if path]
            diffs = [f"{change['kind']['type']} {change['path']}\n{change['diff']}" for change in changes]
            return "apply_patch", {"paths": paths, "diffs": diffs}
        case "mcpToolCall" | "dynamicToolCall":
            arguments = item["arguments"] if isinstance(item["arguments"], dict) else {}
            return f"mcp__{item.get('server') or item['namespace']}__{item['tool']}", arguments
        case "webSearch":
            return "WebSearch", {"query": item["query"]}
        case "imageView":
            return "view_image", {"path": item["path"]}
    return None


def started(item: Json) -> list[Step]:
    if item["type"] == "webSearch" or (called := call(item)) is None:  # A search has its query only when it is over.
        return []
    return [_call_step(item, *called)]


def completed(item: Json) -> list[Step]:
    if called := call(item):
        failed = item.get("status") in ("failed", "declined") or item.get("success") is False
        seen = step("observation", {"output": _output(item), "is_error": failed}, call=item["id"])
        return [_call_step(item, *called), seen] if item["type"] == "webSearch" else [seen]
    if item["type"] == "contextCompaction":
        return [step("system", {"text": "Codex compacted the conversation."})]
    if item["type"] == "reasoning" and (text := "\n".join(item.get("summary") or item.get("content") or [])):
        return [step("reasoning", {"text": text})]
    return [step("thought", {"text": item["text"]})] if item["type"] == "agentMessage" and item["text"] else []


def _call_step(item: Json, tool: str, arguments: Json) -> Step:
    lifted: Json = {key: arguments[key] for key in ("command", "path") if key in arguments}
    if tool == "apply_patch" and arguments["paths"]:
        lifted["path"] = arguments["paths"][0]
    return step("tool_call", {**lifted, "input": arguments}, tool=tool, call=item["id"])


def _output(item: Json) -> str:
    if item["type"] == "commandExecution" and item["status"] != "declined":
        return str(item.get("aggregatedOutput") or "")
    parts = item.get("contentItems") or (item.get("result") or {}).get("content") or []
    text = "\n".join(part.get("text", f"[{part['type']}]") for part in parts)
    return text or str((item.get("error") or {}).get("message") or item.get("status", ""))


def step(kind: StepType, content: Json, *, tool: str | None = None, call: str | None = None) -> Step:
    return Step(type=kind, tool_name=tool, content=clip_content(content), call_id=call)


def resets_at(limits: Json) -> float | None:
    """When the last of the windows that are used up opens again."""
    windows = (limits.get(name) or {} for name in ("primary", "secondary"))
    return max((w["resetsAt"] for w in windows if w.get("resetsAt") and w["usedPercent"] >= 100), default=None)


def failure(error: Json, *, retried: bool, resets_at: float | None, subscribed: bool) -> Ending:
    """`retried` says that Codex took the failure for a transient one."""
    info, said = error.get("codexErrorInfo") or "other", error.get("message", "The turn failed.")
    if isinstance(info, str):
        kind = BY_ERROR.get(info) or BY_ERROR.get(_provider_code(error)) or ("unavailable" if retried else "errored")
    else:
        fields: Json = next(iter(info.values()), {})
        status = (fields.get("httpStatusCode") or 500) if "httpStatusCode" in fields else 0
        kind = BY_STATUS.get(status) or ("unavailable" if status >= 500 else "errored")
    if info == "usageLimitExceeded" and resets_at is None and not subscribed:
        kind = "account_empty"  # An API key's spent quota has the same name, and does not come back.
    return provider_failure(kind, said, resets_at)


def _provider_code(error: Json) -> str:
    """The message of a refused request is the provider's own JSON."""
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(error["message"])["error"]["code"])
    return ""
