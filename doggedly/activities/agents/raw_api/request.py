"""The settings of the raw_api agent, and the request that they and a session make."""

import json
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import Field

from doggedly.activities.agents.common.prices import Price
from doggedly.activities.agents.common.settings import claude_effort, effort, read_extra
from doggedly.activities.agents.common.submit_tool import input_schema
from doggedly.activities.agents.protocol import Session
from doggedly.model.agents import AgentSpec, Effort
from doggedly.model.base import ConfigModel
from doggedly.model.errors import InputError

DEFAULT_MODEL = "claude-sonnet-4-6"
NICKNAMES = ("default", "opus", "sonnet", "haiku", "fable")
SYSTEM = "You have no tools and cannot read files. Answer from the message alone. Your answer is the result."
CACHED = {"cache_control": {"type": "ephemeral"}}
_SHAPES = ("type", "$ref", "anyOf", "oneOf", "allOf")


class RawExtra(ConfigModel):
    effort: Effort | None = None
    system_prompt: str | None = None
    append_system_prompt: str | None = None
    max_tokens: int = Field(default=16000, gt=0)
    cache_prompt: bool = False
    """Writing to the cache costs more than plain input, so it pays only for a prompt that is sent again."""
    prices: dict[str, Price] = Field(default={})


def settings(spec: AgentSpec) -> RawExtra:
    """The validated settings, with the effort that any of the three keys for it asks for."""
    for key in ("allowed_tools", "mcp_config_path"):
        if getattr(spec, key):
            raise InputError(f"agent.{key}: the raw_api agent has no tools. Remove the key, or use claude_code.")
    if (spec.model or "").lower() in NICKNAMES:
        raise InputError(f"agent.model: the API needs a full name, such as {DEFAULT_MODEL}, and not {spec.model!r}.")
    extra = read_extra(RawExtra, spec)
    extra.effort = effort(spec, extra.effort)
    return extra


def body(session: Session, extra: RawExtra) -> dict[str, Any]:
    """A schema that the API cannot enforce is put in the system prompt. Either way the runtime checks the result."""
    from anthropic import transform_schema

    system = [extra.system_prompt or SYSTEM, extra.append_system_prompt]
    output: dict[str, Any] = {"effort": claude_effort(extra.effort)} if extra.effort else {}
    if session.schema is not None:
        schema = input_schema(session.schema)
        if is_enforceable(schema):
            output["format"] = {"type": "json_schema", "schema": transform_schema(schema)}
        else:
            system.append(f"Answer with nothing but JSON that fits this schema: {json.dumps(schema)}")
    prompt = {"type": "text", "text": session.prompt, **(CACHED if extra.cache_prompt else {})}
    return {
        "model": session.spec.model or DEFAULT_MODEL,
        "max_tokens": extra.max_tokens,
        "metadata": {"user_id": "doggedly"},
        "system": [{"type": "text", "text": "\n\n".join(filter(None, system)), **CACHED}],
        "messages": [{"role": "user", "content": [prompt]}],
        **({"output_config": output} if output else {}),
        **({"thinking": {"type": "adaptive"}} if session.spec.thinking_budget else {}),
    }


def is_enforceable(schema: dict[str, Any]) -> bool:
    """Structured output has no open map, no value of any type and no recursion."""
    definitions = schema.get("$defs", {})
    for part in (part for root in (schema, *definitions.values()) for part in _parts(root)):
        if not isinstance(part, dict) or not any(key in part for key in _SHAPES):
            return False
        if part.get("type") == "object" and (part.get("additionalProperties") or not part.get("properties")):
            return False
        if "$ref" in part and not part["$ref"].startswith("#/$defs/"):
            return False
    uses = {f"#/$defs/{name}": [part.get("$ref") for part in _parts(root)] for name, root in definitions.items()}
    try:
        TopologicalSorter(uses).prepare()
    except CycleError:
        return False
    return True


def _parts(schema: Any) -> Iterator[Any]:
    yield schema
    if isinstance(schema, dict):
        inner = [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]
        for part in inner + [part for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, [])]:
            yield from _parts(part)
