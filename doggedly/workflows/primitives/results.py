"""The primitives that give a run its outputs besides the branch: `set_result` and `write_artifact`."""

import base64
import json
from typing import Any

from pydantic_core import to_jsonable_python

from doggedly.core.text import headline
from doggedly.model.errors import InputError, RunFailed
from doggedly.model.payloads.activities import ARTIFACTS
from doggedly.model.payloads.requests import Artifacts
from doggedly.model.task.scripts import MAX_VALUE_BYTES
from doggedly.workflows.runtime.kernel import current


def set_result(value: Any, *, what: str = "the result") -> None:
    """Sets the run's `result`, which must convert to JSON. `what` names the value in an error."""
    current().checkpoints.set_result(as_json(value, what))


async def write_artifact(name: str, content: str | bytes, *, what: str = "the artifact") -> None:
    """Writes a file into the run's `artifacts` folder. `what` names the content in an error."""
    if not isinstance(content, str | bytes) or len(content) > MAX_VALUE_BYTES:
        raise RunFailed(f"{what} {name} must be text or bytes of at most 1 MB")
    kernel = current()
    encoded = base64.b64encode(content.encode(errors="replace") if isinstance(content, str) else content)
    request = Artifacts(origin=kernel.start.origin, files={name: encoded.decode()})
    await kernel.activities.run(ARTIFACTS, request, f"write {name}")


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
