"""Whether what an agent submits is the result that was asked for."""

import json
from typing import Any

import jsonschema

from doggedly.model.requests import Submission
from doggedly.rules.text import clip

MAX_SUBMIT_BYTES = 1_000_000


def refusal_of(value: Any, schema: dict[str, Any] | None) -> str | None:
    try:
        size = len(json.dumps(value, ensure_ascii=False, allow_nan=False).encode())
        Submission(value=value).model_dump_json()
    except (ValueError, RecursionError) as error:
        return f"it is not plain JSON: {clip(str(error), 200)}"
    if size > MAX_SUBMIT_BYTES:
        return f"it has {size:,} bytes, and the limit is {MAX_SUBMIT_BYTES:,}. Put the bulk in a file."
    faults = jsonschema.Draft202012Validator(schema or {}).iter_errors(value)
    return clip("; ".join(f"{fault.json_path}: {clip(fault.message, 300)}" for fault in faults), 4000) or None
