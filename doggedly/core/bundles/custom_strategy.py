"""Finds a user's strategy in its module, and checks its signature and its settings."""

import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ValidationError

from doggedly.core.tasks.faults import Fault, InvalidInput, nearest, printable, quoted
from doggedly.model.errors import InputError
from doggedly.model.task.strategies import CustomConfig

_FORM = "Write it as `async def {name}(state: State, job: Job[Config])`, where State and Config are pydantic models"


@dataclass(frozen=True)
class OwnStrategy:
    function: Callable[[Any, Any], Awaitable[None]]
    state: type[BaseModel]
    config: BaseModel | None


def own_strategy(module: ModuleType, config: CustomConfig) -> OwnStrategy:
    """The user's function with its state model and settings. Raises `InvalidInput`, with paths from `config`."""
    name = config.function.rpartition(":")[2]
    try:
        state, settings = _models(getattr(module, name, None))
    except InputError as error:
        raise InvalidInput(
            [Fault(("function",), f"{quoted(config.function)} {error}. {_FORM.format(name=name)}")]
        ) from None
    return OwnStrategy(getattr(module, name), state, _settings(settings, config.model_extra or {}))


def _models(function: Any) -> tuple[type[BaseModel], type[BaseModel] | None]:
    if function is None:
        raise InputError("is not defined at the top of its file")
    if not inspect.iscoroutinefunction(function):
        raise InputError("is not an async function")
    parameters = inspect.signature(function).parameters.values()
    if len(parameters) != 2 or any(parameter.kind > parameter.POSITIONAL_OR_KEYWORD for parameter in parameters):
        raise InputError("must take two arguments")
    try:
        hints = get_type_hints(function)
    except NameError as error:
        raise InputError(f"has an annotation that cannot be read: {error}") from None
    state, job = (hints.get(parameter.name) for parameter in parameters)
    if not (isinstance(state, type) and issubclass(state, BaseModel)):
        raise InputError("does not annotate its state with a model")
    if required := [name for name, field in state.model_fields.items() if field.is_required()]:
        raise InputError(f"starts from an empty state, so {quoted(*required)} needs a default")
    if getattr(get_origin(job) or job, "__name__", None) != "Job":
        raise InputError("does not annotate its second argument with `Job`")
    settings = next(iter(get_args(job)), type(None))
    if settings is type(None):
        return state, None
    if not (isinstance(settings, type) and issubclass(settings, BaseModel)):
        raise InputError("does not give `Job` a model")
    if taken := [name for name in settings.model_fields if name in CustomConfig.model_fields]:
        raise InputError(f"has a setting {quoted(*taken)}, which is Doggedly's own key and needs another name")
    return state, settings


def _settings(model: type[BaseModel] | None, given: dict[str, Any]) -> BaseModel | None:
    known = [field.alias or name for name, field in model.model_fields.items()] if model else []
    faults = []
    for key in () if model and model.model_config.get("extra") == "allow" else given:
        if key not in known:
            guess = nearest(key, known)
            fix = f"Did you mean `{guess}`?" if guess else f"The strategy takes {quoted(*known) or 'no settings'}"
            faults.append(Fault((key,), f"unknown key {quoted(key)}. {fix}"))
    try:
        settings = model.model_validate_json(json.dumps(given)) if model else None
    except ValidationError as error:
        details = [detail for detail in error.errors() if detail["type"] != "extra_forbidden" or detail["loc"][1:]]
        faults += [Fault(detail["loc"], printable(detail["msg"], 300)) for detail in details]
    if faults:
        raise InvalidInput(faults)
    return settings
