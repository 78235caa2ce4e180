"""A script's arguments and results, as the JSON that crosses a workflow's edge."""

import json
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from doggedly.core.text import headline
from doggedly.model.errors import InputError
from doggedly.model.task.scripts import MAX_VALUE_BYTES
from doggedly.workflows.scripts.definition import Script


def as_json(value: Any, what: str) -> Any:
    """An error that `errors="keep"` kept becomes `{"error": TEXT}`."""

    def other(item: Any) -> Any:
        if isinstance(item, Exception):
            return {"error": str(item)}
        hint = " Is an `await` missing?" if hasattr(item, "__await__") else ""
        raise TypeError(f"it holds a {type(item).__name__}.{hint}")

    try:
        plain = to_jsonable_python(value, fallback=other)
        size = len(json.dumps(plain, allow_nan=False, ensure_ascii=False).encode())
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{what} cannot be stored as JSON: {headline(str(error), 200)}") from None
    if size > MAX_VALUE_BYTES:
        raise InputError(f"{what} has {size:,} bytes as JSON, and the limit is 1 MB. Put the bulk in files")
    return plain


def arguments_for(script: Script[Any], given: dict[str, Any]) -> list[Any]:
    """What to call the script with."""
    model = script.arguments
    fields = model.model_fields if model else {}
    known = {*fields, *(field.alias for field in fields.values())}
    if (unknown := [key for key in given if key not in known]) and not (model and model.model_config.get("extra")):
        raise InputError(f"{script.where}: the script has no argument {', '.join(map(repr, unknown))}")
    try:
        return [model.model_validate_json(json.dumps(given), by_name=True)] if model else []
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"{script.where}: the script's arguments do not fit. {faults}") from None
