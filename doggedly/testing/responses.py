"""The wire format of OpenAI's Responses API, which Codex speaks.

A tool in a namespace is named `NAMESPACE__TOOL`. A tool that takes free text is called with `{"input": TEXT}`.
"""

import json
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from doggedly.testing.script import Call, HttpError, Reply, Request, Turn

Item = dict[str, Any]

OWN_WORDS = ("<environment_context>", "<turn_aborted>", "# AGENTS.md instructions")
"""How the messages start that Codex adds in the user's name."""
DEFAULT_NAMESPACE = "functions"


def read_request(body: dict[str, Any]) -> Request:
    turns: list[Turn] = []
    system = [body.get("instructions") or ""]
    for item in body["input"]:
        kind, role = item.get("type", "message"), item.get("role")
        if kind.endswith("_output"):
            turns.append(Turn("user", results=[_text(item.get("output", ""))]))
        elif kind.endswith("_call") or role == "assistant":
            if not turns or turns[-1].role != "model":
                turns.append(Turn("model", _text(item.get("content", ""))))
        elif kind == "message" and role != "user":
            system.append(_text(item["content"]))
        elif kind == "message" and (text := _text(item["content"], without=OWN_WORDS)):
            turns.append(Turn("user", text))
    tools = list(_tools(body))
    return Request(body["model"], "\n".join(system), turns, tools, body, side=not tools)


def _text(content: str | list[Item], without: tuple[str, ...] = ()) -> str:
    texts = [content] if isinstance(content, str) else [part["text"] for part in content if "text" in part]
    return "\n".join(text for text in texts if not text.startswith(without))


def _tools(body: Mapping[str, Any]) -> dict[str, Item]:
    """For each tool, the fields that name it in a call."""
    added = [item for item in body["input"] if item.get("type") in ("additional_tools", "tool_search_output")]
    found: dict[str, Item] = {}
    for entry in (entry for holder in (body, *added) for entry in holder.get("tools") or []):
        space = entry["name"] if entry["type"] == "namespace" else None
        for tool in entry["tools"] if space else [entry]:
            name = tool.get("name", tool["type"])
            kind = {"custom": "custom_tool_call", "tool_search": "tool_search_call"}.get(tool["type"], "function_call")
            key = name if space in (None, DEFAULT_NAMESPACE) else f"{space}__{name}"
            found[key] = {"type": kind, "name": name, "namespace": space}
    return found


def error_body(error: HttpError) -> dict[str, Any]:
    return {"error": {"type": error.code or "error", "code": error.code, "message": error.message}}


def events(reply: Reply, request: Request) -> Iterator[dict[str, Any]]:
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    yield {"type": "response.created", "response": response}
    if reply.failure:
        error = {"code": reply.failure, "message": "A scripted failure."}
        yield {"type": "response.failed", "response": {**response, "error": error}}
        return
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
    search = {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "scripted"}}
    items: list[dict[str, Any]] = [search] * reply.searches
    items += [*([said] if reply.text else []), *(_call(call, request) for call in reply.calls)]
    for item in items:
        item = {"id": f"item_{uuid.uuid4().hex}", **item}
        if item["type"] == "message":
            yield {"type": "response.output_item.added", "item": {**item, "content": []}}
            yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": reply.text}
        elif item["type"] == "web_search_call":
            yield {"type": "response.output_item.added", "item": {**item, "status": "in_progress"}}
        if reply.cut != "inside":
            yield {"type": "response.output_item.done", "item": item}
        if reply.cut:
            return
    tokens = reply.tokens
    read = tokens.input + tokens.cache_read + tokens.cache_write
    usage = {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
        "output_tokens": tokens.output,
        "total_tokens": read + tokens.output,
    }
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _call(call: Call, request: Request) -> Item:
    item = {**_tools(request.body)[call.name], "call_id": f"call_{uuid.uuid4().hex}"}
    if item["type"] == "custom_tool_call":
        return {**item, "input": call.input["input"]}
    if item["type"] == "tool_search_call":
        return {**item, "execution": "client", "arguments": call.input}
    return {**item, "arguments": json.dumps(call.input)}
