"""Whether a machine's types can travel as JSON, and its first data can be made."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from doggedly.core.machines.definition import Machine
from doggedly.core.tasks.faults import printable, quoted
from doggedly.core.text import headline


def schema_problem(kind: Any) -> str | None:
    try:
        json.dumps(TypeAdapter(kind).json_schema())
    except Exception as error:  # The author's own code runs here, and may raise anything.
        return f"has no JSON Schema. Use types that JSON can carry ({printable(headline(str(error), 200), 200)})"
    return None


def needs_a_value(kind: Any) -> bool:
    if kind is None or schema_problem(kind):
        return False
    try:
        TypeAdapter(kind).validate_json("null")
    except Exception:
        return True
    return False


def required(model: type[BaseModel] | None) -> list[str]:
    return [name for name, field in model.model_fields.items() if field.is_required()] if model else []


def data_problems(machine: Machine) -> Iterator[str]:
    models = {"data": machine.data, "inputs": machine.inputs}
    problems = [f"`{name}` {problem}" for name, model in models.items() if model and (problem := schema_problem(model))]
    if not problems and machine.start is None:
        problems = list(_mismatches(machine.inputs, machine.data))
        if not problems and not required(machine.inputs):
            problems = list(_bad_defaults(machine.inputs, machine.data))
    yield from problems


def _mismatches(inputs: type[BaseModel] | None, data: type[BaseModel]) -> Iterator[str]:
    given = inputs.model_fields if inputs else {}
    if missing := [name for name in required(data) if name not in given]:
        yield f"nothing fills {quoted(*missing)} of the data. Add a default, an input of that name, or `start=`"
    if (surplus := [name for name in given if name not in data.model_fields]) and (
        data.model_config.get("extra") != "allow"
    ):
        yield f"nothing takes the input {quoted(*surplus)}. Add a field of that name to the data, or `start=`"
    if inputs and not (data.__pydantic_decorators__.field_validators or data.__pydantic_decorators__.model_validators):
        offered, wanted = _json_types(inputs), _json_types(data)
        for name in given:
            if offered.get(name) and wanted.get(name) and offered[name].isdisjoint(wanted[name]):
                yield f"the input {quoted(name)} does not fit the data's field. Give both one type, or add `start=`"


def _json_types(model: type[BaseModel]) -> dict[str, set[str]]:
    """For the fields whose schemas say so plainly."""
    fields = model.model_json_schema(by_alias=False).get("properties", {})
    types = {name: [each.get("type") for each in field.get("anyOf", [field])] for name, field in fields.items()}
    return {
        name: {"number" if kind == "integer" else kind for kind in kinds}
        for name, kinds in types.items()
        if all(isinstance(kind, str) for kind in kinds)
    }


def _bad_defaults(inputs: type[BaseModel] | None, data: type[BaseModel]) -> Iterator[str]:
    try:
        first = data.model_validate_json(inputs().model_dump_json(warnings=False) if inputs else "{}", by_name=True)
        data.model_validate_json(first.model_dump_json(warnings=False, round_trip=True), by_name=True)
    except ValidationError as error:
        for each in error.errors():
            # A rule that spans fields may well ask for one of several optional inputs.
            if each["loc"] or not inputs:
                field = quoted(".".join(map(str, each["loc"])) or data.__name__)
                yield f"the default of {field} does not fit the data: {printable(each['msg'], 200)}. Correct it"
    except Exception as error:
        yield f"the data cannot be made from its defaults: {printable(repr(error), 200)}. Correct them"
