"""The wire format of Anthropic's Messages API."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from doggedly.testing.script import HttpError, Reply, Request, Turn

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
FILLER = "No response requested."
"""The assistant message that Claude Code inserts when it resumes an interrupted turn."""
COMPACTION = "Your task is to create a detailed summary of"


def read_request(body: dict[str, Any]) -> Request:
    turns = []
    for message in body["messages"]:
        blocks = _blocks(message["content"])
        text = _text([block for block in blocks if not block.get("text", "").startswith("<system-reminder>")])
        results = [_text(block.get("content", "")) for block in blocks if block["type"] == "tool_result"]
        if message["role"] == "user":
            turns.append(Turn("user", text, results))
        elif message["role"] == "assistant" and (text != FILLER or len(blocks) > 1):
            turns.append(Turn("model", text))
    tools = [tool["name"] for tool in body.get("tools", []) if not tool.get("defer_loading")]
    raw_api = body.get("metadata") == {"user_id": "doggedly"}  # The one agent whose own calls have no tools.
    side = not (tools or raw_api) or COMPACTION in turns[-1].text
    return Request(body["model"], _text(body.get("system", "")), turns, tools, body, side)


def _blocks(content: Any) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _text(content: Any) -> str:
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def error_body(error: HttpError) -> dict[str, Any]:
    body = {"type": ERROR_TYPES.get(error.status, "api_error"), "message": error.message}
    return {"type": "error", "error": body | ({"details": {"error_code": error.code}} if error.code else {})}


def message(reply: Reply, model: str) -> dict[str, Any]:
    content: list[dict[str, Any]] = [{"type": "text", "text": reply.text}] if reply.text else []
    for call in reply.calls:
        content.append({"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call.name, "input": call.input})
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.tokens.input,
            "output_tokens": reply.tokens.output,
            "cache_read_input_tokens": reply.tokens.cache_read,
            "cache_creation_input_tokens": reply.tokens.cache_write,
            "server_tool_use": {"web_search_requests": reply.searches, "web_fetch_requests": 0},
        },
    }


def events(reply: Reply, model: str) -> Iterator[dict[str, Any]]:
    whole = message(reply, model)
    # As with the real API, the output count is a placeholder until the end.
    usage = whole["usage"] | {"output_tokens": 1, "server_tool_use": None}
    start: dict[str, Any] = whole | {"content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": start}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        if reply.cut != "inside":
            yield {"type": "content_block_stop", "index": index}
        if reply.cut:
            return
    stop = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    final = {name: whole["usage"][name] for name in ("output_tokens", "server_tool_use")}
    yield {"type": "message_delta", "delta": stop, "usage": final}
    yield {"type": "message_stop"}
