"""Reads plain data into a model, with every fault in a person's words."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, PydanticSerializationError

from doggedly.core.tasks.faults import MAX_FAULTS, Fault, KeyPath, quoted
from doggedly.core.tasks.json_schema import schema_reader
from doggedly.core.tasks.normalize import Normalizer
from doggedly.model.task.goals import ID_PATTERN, TEXT_PATTERN

Model = TypeVar("Model", bound=BaseModel)

MAX_JSON_BYTES = 1_500_000
"""Three quarters of what Temporal takes in one payload, which leaves room for the defaults."""

_MAPPING = "must be a mapping of `key: value` lines, not {got}"
_MESSAGES = {
    "missing": "is required. Add it",
    "model_type": _MAPPING,
    "model_attributes_type": _MAPPING,
    "dict_type": _MAPPING,
    "list_type": "must be a list, not {got}. Start each entry with `- `",
    "tuple_type": "must be a list such as `[1, 2]`, not {got}",
    "string_type": "must be text, not {got}. Put it in quotes",
    "string_too_short": "is empty. Fill it in",
    "string_unicode": "has half of a surrogate pair. Remove it",
    "too_short": "has too few entries: it needs {min_length}",
    "too_long": "has too many entries: it takes at most {max_length:,}",
    "value_error": "{error}",
    "bool_parsing": "must be true or false, not {got}",
    "int_parsing": "must be a whole number with no unit, not {got}",
    "float_parsing": "must be a number with no unit, not {got}",
    ID_PATTERN: "{got} is not a valid id. Use letters, digits and `_`, and after the first also `.` and `-`",
    TEXT_PATTERN: "has a NUL character. Remove it",
}


def read(model: type[Model], data: Any, stand_ins: dict[str, Any] | None = None) -> tuple[Model | None, list[Fault]]:
    """The model and the faults of the data.

    With faults, the model is built from the top-level keys that are sound and from `stand_ins`, where that is
    possible, so that the caller can check those further and report everything at once.
    """
    reader = schema_reader(model)
    normalizer = Normalizer(reader)
    data = normalizer.normalize(data, reader.root)
    try:
        return model.model_validate(data), normalizer.faults
    except ValidationError as error:
        details = error.errors(include_url=False)
    faults = _faults(details, data, normalizer)
    if not isinstance(data, dict):
        return None, faults
    unsound = {detail["loc"][0] for detail in details if detail["loc"]}
    try:
        sound = {key: value for key, value in data.items() if key not in unsound}
        return model.model_validate((stand_ins or {}) | sound), faults
    except ValidationError:
        return None, faults


def read_partial(model: type[BaseModel], data: dict[str, Any]) -> tuple[dict[str, Any], list[Fault]]:
    """The data in its long form, with the faults that no other file's keys could mend."""
    reader = schema_reader(model)
    normalizer = Normalizer(reader)
    data = normalizer.normalize(data, reader.root)
    try:
        model.model_validate(data)
    except ValidationError as error:
        return data, _faults([d for d in error.errors(include_url=False) if not _is_incomplete(d)], data, normalizer)
    return data, normalizer.faults


def _is_incomplete(detail: ErrorDetails) -> bool:
    """A missing key, or keys that do not go together. Lists are never merged, so an entry of one must be whole."""
    of_a_mapping = detail["type"] in ("missing", "value_error") and isinstance(detail["input"], dict)
    return of_a_mapping and not any(isinstance(part, int) for part in detail["loc"])


def _faults(details: list[ErrorDetails], data: Any, normalizer: Normalizer) -> list[Fault]:
    # Each member of a union complains of the same value, and the one that got furthest knows best.
    found: dict[KeyPath, Fault] = {}
    for detail in details[: MAX_FAULTS * 4]:
        path = _path(detail, data)
        explained = any(path[:length] in normalizer.explained for length in range(len(path) + 1))
        if not explained and (path not in found or not detail["type"].endswith("_type")):
            found[path] = Fault(path, _message(detail))
    return normalizer.faults + [fault for path, fault in found.items() if not _has_deeper(path, found)]


def size_faults(model: BaseModel) -> list[Fault]:
    try:
        size = len(model.model_dump_json(exclude_defaults=True).encode())
    except PydanticSerializationError:
        return [Fault((), "some text has half of a surrogate pair. Remove it")]
    if size <= MAX_JSON_BYTES:
        return []
    fix = "Move long text into files of the repository, and name those"
    return [Fault((), f"this is {size:,} bytes as JSON, and the limit is 1.5 MB. {fix}")]


def _has_deeper(path: KeyPath, found: dict[KeyPath, Fault]) -> bool:
    return any(other != path and other[: len(path)] == path for other in found)


def _path(detail: ErrorDetails, data: Any) -> KeyPath:
    """Pydantic's location without the names of union members, which are not in the data."""
    path: list[str | int] = []
    for part in detail["loc"]:
        if (isinstance(data, dict) and part in data) or (isinstance(data, list) and part in range(len(data))):
            path.append(part)
            data = data[part]  # type: ignore[index]
    return (*path, detail["loc"][-1]) if detail["type"] == "missing" else tuple(path)


def _message(detail: ErrorDetails) -> str:
    context, got = detail.get("ctx", {}), detail["input"]
    if detail["type"] == "missing" and isinstance(got, list):
        return "is missing. Give two numbers: `[least, most]`"
    if got is None:
        return 'has no value. Give it one, or remove it. Empty text is written ""'
    described = _described(got)
    if template := _MESSAGES.get(context.get("pattern", detail["type"])):
        return template.format(got=described, **context)
    return f"{detail['msg'].replace('Input should', 'must').replace('String should', 'must')}, not {described}"


def _described(value: Any) -> str:
    if isinstance(value, dict):
        return "a mapping"
    return "a list" if isinstance(value, list) else quoted(value)
