"""The wire format of OpenAI's Chat Completions API."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from doggedly.testing.script import Reply, Request, Turn

END = "[DONE]"


def read_request(body: dict[str, Any]) -> Request:
    system, turns = [], []
    for message in body["messages"]:
        text = _text(message.get("content"))
        match message["role"]:
            case "system" | "developer":
                system.append(text)
            case "assistant":
                turns.append(Turn("model", text))
            case "tool":
                turns.append(Turn("user", results=[text]))
            case _:
                turns.append(Turn("user", text))
    tools = [tool[tool["type"]]["name"] for tool in body.get("tools") or []]
    return Request(body["model"], "\n".join(system), turns, tools, body, side=not tools)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part["type"] == "text")
    return content or ""


def message(reply: Reply, model: str) -> dict[str, Any]:
    said: dict[str, Any] = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        said["tool_calls"] = [
            {
                "id": f"call_{uuid.uuid4().hex}",
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.input)},
            }
            for call in reply.calls
        ]
    prompt = reply.tokens.input + reply.tokens.cache_read + reply.tokens.cache_write
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": said, "finish_reason": "tool_calls" if reply.calls else "stop"}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": reply.tokens.output,
            "total_tokens": prompt + reply.tokens.output,
            "prompt_tokens_details": {"cached_tokens": reply.tokens.cache_read},
        },
    }


def events(reply: Reply, model: str) -> Iterator[dict[str, Any] | str]:
    whole = message(reply, model)
    choice = whole["choices"][0]
    chunk = whole | {"object": "chat.completion.chunk", "usage": None}
    delta = choice["message"]
    for index, call in enumerate(delta.get("tool_calls", [])):
        call["index"] = index
    yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    if not reply.cut:
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        yield chunk | {"choices": [], "usage": whole["usage"]}
        yield END
