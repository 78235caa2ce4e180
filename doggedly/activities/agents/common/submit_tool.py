"""The shape of the tools by which an agent hands in a typed result or a report, and their answers."""

from typing import Any


def report_answer(refusal: str | None) -> str:
    return f"Refused: {refusal}\nCorrect it and report again." if refusal else "Reported. End your turn."


def is_wrapped(schema: dict[str, Any]) -> bool:
    """A tool's input must be an object, with no union at its root."""
    root = _inline_root(schema)
    return root.get("type") != "object" or any(key in root for key in ("anyOf", "oneOf", "allOf"))


def input_schema(schema: dict[str, Any]) -> dict[str, Any]:
    root = {key: value for key, value in _inline_root(schema).items() if key not in ("$schema", "$id")}
    if not is_wrapped(schema):
        return {"properties": {}, **root}
    definitions: dict[str, Any] = {key: root.pop(key) for key in ("$defs", "definitions") if key in root}
    return {"type": "object", "properties": {"value": root}, "required": ["value"], **definitions}


def _inline_root(schema: dict[str, Any]) -> dict[str, Any]:
    """pydantic writes a recursive model as a root that is only a reference."""
    target = schema.get("$defs", {}).get(schema.get("$ref", "").removeprefix("#/$defs/"))
    return schema if target is None else {key: value for key, value in (schema | target).items() if key != "$ref"}
