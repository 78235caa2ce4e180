"""Calls a user's function with as many arguments as it takes."""

import inspect
from collections.abc import Callable
from typing import Any


def arity(function: Callable[..., Any], most: int) -> int:
    """How many arguments to call a function with.

    Parameters with a default are the author's own, as in `lambda text, model=model: ...`.
    """
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # Some built-ins, such as `str`, have no signature.
        return 1
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
        return most if inspect.isfunction(function) else 1
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return max(min(len(positional), 1), sum(each.default is each.empty for each in positional))


def call_with(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments[: arity(function, len(arguments))])
