"""Turns the JSON of a script's arguments into its model."""

import json
from typing import Any

from pydantic import ValidationError

from doggedly.model.errors import InputError
from doggedly.workflows.scripts.definition import Script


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
