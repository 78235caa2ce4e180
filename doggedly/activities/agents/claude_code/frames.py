"""Translates Claude Code's frames into steps and endings, as pure functions."""

from typing import Any

from doggedly.activities.agents.common.endings import BY_STATUS, provider_failure
from doggedly.activities.agents.common.limits import MAX_TEXT_CHARS, clip, clip_content
from doggedly.model.agents import Ending, EndingKind, Step, StepType

Frame = dict[str, Any]

BY_REASON: dict[str, EndingKind] = {
    "budget_exhausted": "over_budget",
    "prompt_too_long": "context_full",
    "blocking_limit": "context_full",
}
BY_ERROR: dict[str, EndingKind] = {
    "authentication_failed": "key_refused",
    "billing_error": "account_empty",
    "rate_limit": "rate_limited",
    "server_error": "unavailable",
    "overloaded": "unavailable",
}


def blocks(frame: Frame) -> list[Frame]:
    content = frame.get("message", {}).get("content")
    return content if isinstance(content, list) else []


def steps(frame: Frame) -> list[Step]:
    kind = frame.get("type")
    if kind == "assistant" and frame.get("error"):
        return [_step("error", {"error": _text(blocks(frame))})]
    if kind == "assistant":
        return [step for block in blocks(frame) if (step := _assistant_step(block))]
    if kind == "user":
        return [
            _step(
                "observation",
                {"output": _text(block.get("content")), "is_error": bool(block.get("is_error"))},
                call=block["tool_use_id"],
            )
            for block in blocks(frame)
            if block["type"] == "tool_result"
        ]
    if frame.get("subtype") == "compact_boundary":
        return [_step("system", {"text": "Claude Code compacted the conversation."})]
    if frame.get("subtype") == "init":
        failed = [server["name"] for server in frame.get("mcp_servers", []) if server["status"] == "failed"]
        return [_step("error", {"error": f"The MCP server {name} did not start."}) for name in failed]
    return []


def _assistant_step(block: Frame) -> Step | None:
    if block["type"] == "tool_use":
        arguments = block["input"] if isinstance(block["input"], dict) else {}
        lifted = {key: arguments[key] for key in ("command", "file_path", "path") if key in arguments}
        return _step("tool_call", {**lifted, "input": block["input"]}, tool=block["name"], call=block["id"])
    if text := block.get("text") or block.get("thinking"):
        return _step("thought" if block["type"] == "text" else "reasoning", {"text": text})
    return None


def _step(kind: StepType, content: Frame, *, tool: str | None = None, call: str | None = None) -> Step:
    return Step(type=kind, tool_name=tool, content=clip_content(content), call_id=call)


def _text(content: str | list[Frame] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block.get("text", f"[{block['type']}]") for block in content)
    return content or ""


def ending(result: Frame, error: str | None, resets_at: float | None) -> Ending:
    """Reads structured fields only: an agent that writes about a rate limit has not met one.

    `error` is that of the last assistant frame. `subtype` cannot be trusted, since an API error is a "success" too.
    """
    text, status = clip(result.get("result") or "", MAX_TEXT_CHARS), result.get("api_error_status") or 0
    kind = BY_REASON.get(result.get("terminal_reason") or "")
    if result.get("stop_reason") == "tool_deferred":  # A call that is deferred again has no `terminal_reason`.
        return Ending(kind="deferred", detail="A tool call waits for a person.")
    if kind is None and not result.get("is_error"):
        if result.get("num_turns") == 0:  # A hook refused the prompt, and would again after any wait.
            return Ending(kind="errored", detail=clip(text.partition("\nOriginal prompt:")[0].strip(), 4000))
        if result.get("stop_reason") is None:
            return Ending(kind="unavailable", detail="The model's answer was cut off.")
        return Ending(text=text)
    kind = kind or BY_ERROR.get(error or "") or BY_STATUS.get(status)
    if kind is None:
        no_answer = result.get("terminal_reason") == "api_error" and not status and error in (None, "unknown")
        kind = "unavailable" if status >= 500 or no_answer else "errored"
    said = text or "\n".join(result.get("errors") or []) or str(result.get("subtype"))
    if error or status:
        return provider_failure(kind, said, resets_at)
    return Ending(kind=kind, detail=clip(said, 4000))
