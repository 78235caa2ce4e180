"""Holds requests and replies to GitHub's published OpenAPI description."""

import json
import re
from functools import cache
from pathlib import Path

import pytest

_FILE = Path(__file__).parents[3] / ".programs/runners/node_modules/@octokit/openapi/generated/api.github.com.json"
_TYPES = {"string": str, "integer": int, "number": int | float, "boolean": bool, "array": list, "object": dict}


@cache
def description():
    if not _FILE.exists():
        pytest.skip("run `make runners`")
    return json.loads(_FILE.read_text())


def checked(method, path, query, body, status, reply):
    """The reply with all its required fields. Fails on a path, parameter, field or value that is not described."""
    paths = description()["paths"]
    fitting = [each for each in paths if re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", each), path)]
    operation = paths[min(fitting, key=lambda each: each.count("{"))][method.lower()]
    assert set(query) <= {_resolved(each)["name"] for each in operation.get("parameters", [])}, (path, query)
    if body is not None:
        assert _filled(operation["requestBody"]["content"]["application/json"]["schema"], body) == body, (path, body)
    content = _resolved(operation["responses"][str(status)]).get("content")
    return _filled(content["application/json"]["schema"], reply) if content and status < 300 else reply


def _resolved(schema):
    while "$ref" in schema:
        kind, name = schema["$ref"].split("/")[-2:]
        schema = description()["components"][kind][name]
    return schema


def _filled(schema, value):
    schema = _resolved(schema)
    if value is None:
        assert schema.get("nullable"), schema.get("title")
        return None
    if ways := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        fitting = (way for way in map(_resolved, ways) if isinstance(value, _TYPES[way.get("type", "object")]))
        return _filled(next(fitting), value)
    assert isinstance(value, _TYPES[schema.get("type", "object")]), (value, schema)
    assert value in schema.get("enum", [value])
    if isinstance(value, list):
        return [_filled(schema["items"], each) for each in value]
    if not isinstance(value, dict):
        return value
    fields = schema["properties"]
    assert value.keys() <= fields.keys(), value.keys() - fields.keys()
    given = {name: _filled(fields[name], each) for name, each in value.items()}
    return {name: _empty(fields.get(name, {})) for name in schema.get("required", [])} | given


def _empty(schema):
    schema = _resolved(schema)
    if schema.get("nullable") or "type" not in schema:
        return None
    if schema["type"] == "object":
        return {name: _empty(schema["properties"][name]) for name in schema.get("required", [])}
    return schema.get("enum", [{"string": "", "array": [], "boolean": False}.get(schema["type"], 0)])[0]
