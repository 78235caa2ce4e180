"""Validates what an agent submits against the result schema."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import jsonschema
from pydantic_core import SchemaError, SchemaValidator, core_schema

from doggedly.core.text import clip
from doggedly.model.payloads.requests import Submission

MAX_SUBMIT_BYTES = 1_000_000


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[jsonschema.ValidationError]:
    if isinstance(instance, str) and not _matcher(pattern)(instance):
        yield jsonschema.ValidationError(f"{instance!r} does not match {pattern!r}")


@lru_cache(maxsize=1000)
def _matcher(pattern: str) -> Callable[[str], object]:
    """Pydantic's engine takes linear time, where Python's can take years. Only Python's has look-around."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
    except SchemaError:
        return re.compile(pattern).search


_Validator = jsonschema.validators.extend(jsonschema.Draft202012Validator, {"pattern": _pattern})  # type: ignore[no-untyped-call]


def refusal_of(value: Any, schema: dict[str, Any] | None) -> str | None:
    try:
        size = len(json.dumps(value, ensure_ascii=False, allow_nan=False).encode())
        Submission(value=value).model_dump_json()
    except (ValueError, RecursionError) as error:
        return f"it is not plain JSON: {clip(str(error), 200)}"
    if size > MAX_SUBMIT_BYTES:
        return f"it has {size:,} bytes, and the limit is {MAX_SUBMIT_BYTES:,}. Put the bulk in a file."
    faults = _Validator(schema or {}).iter_errors(value)
    return clip("; ".join(f"{fault.json_path}: {clip(fault.message, 300)}" for fault in faults), 4000) or None


def refusal_of_exit(value: dict[str, Any], exits: dict[str, dict[str, Any]]) -> str | None:
    """Why a machine's submit is refused. Data that is given as a string is left for the machine to read."""
    if value["exit"] not in exits:
        return f"{clip(value['exit'], 100)!r} is no exit of this state. Its exits are: {', '.join(exits)}"
    data = value.get("data", {})
    return None if isinstance(data, str) else refusal_of(data, exits[value["exit"]])
