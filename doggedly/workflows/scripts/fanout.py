"""`parallel` and `pipeline`. The script's concurrency bounds the calls in their branches, so they nest freely."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Any, Literal, TypeVar, overload

from doggedly.core.bundles.callbacks import arity
from doggedly.model.errors import Halted
from doggedly.workflows.primitives.scope import scope, set_scope

T = TypeVar("T")
Errors = Literal["raise", "keep"]
Stage = Callable[..., Any]

MAX_BRANCHES = 20_000


@overload
async def parallel(awaitables: Iterable[Awaitable[T]], *, errors: Literal["raise"] = "raise") -> list[T]: ...
@overload
async def parallel(awaitables: Iterable[Awaitable[T]], *, errors: Literal["keep"]) -> list[T | Exception]: ...
async def parallel(awaitables: Iterable[Awaitable[Any]], *, errors: Errors = "raise") -> list[Any]:
    """Awaits all at once, and returns the results in input order.

    When one fails the others finish, and then the first error is raised. With `errors="keep"` it is a result instead,
    unless it ends the whole run, as a spent budget does.
    """
    if errors not in ("raise", "keep"):
        raise ValueError('`errors` is "raise" or "keep"')
    branches = list(awaitables)
    if len(branches) > MAX_BRANCHES:
        raise ValueError(f"at most {MAX_BRANCHES:,} branches can run side by side. Hand batches to `subrun`")
    if not all(map(inspect.isawaitable, branches)):
        raise TypeError("parallel() takes calls that have not been awaited, such as `agent(...)`, and no functions")
    results = await asyncio.gather(*(_branch(*pair) for pair in enumerate(branches)), return_exceptions=True)
    values = []
    for result in results:
        if isinstance(result, BaseException):
            raise result
        values.append(result.error if isinstance(result, _Failed) else result[0])
    if errors == "raise" and (failed := next((result for result in results if isinstance(result, _Failed)), None)):
        raise failed.error
    return values


async def pipeline(items: Iterable[Any], *stages: Stage, errors: Errors = "raise") -> list[Any]:
    """Takes each item through the stages on its own, with no barrier, and returns the results in input order.

    A stage is called with the previous result, and with the item and its index if it takes them. It may be async.
    """
    if not all(map(callable, stages)):
        raise TypeError("a stage of pipeline() is a function, such as `lambda file: agent(...)`")
    counts = [arity(stage, 3) for stage in stages]

    async def through(index: int, item: Any) -> Any:
        value = item
        for stage, count in zip(stages, counts, strict=True):
            value = stage(*(value, item, index)[:count])
            value = await value if inspect.isawaitable(value) else value
        return value

    branches = [through(*pair) for pair in enumerate(items)]
    return await (parallel(branches, errors="keep") if errors == "keep" else parallel(branches, errors=errors))


class _Failed:
    def __init__(self, error: Exception) -> None:
        self.error = error


async def _branch(index: int, awaitable: Awaitable[Any]) -> tuple[Any] | _Failed:
    """Wraps the outcome, so that an exception which a branch returns is told from one that it raises."""
    set_scope(replace(scope(), branch=f"{scope().branch}/{index}"))
    try:
        return (await awaitable,)
    except Halted:
        raise
    except Exception as error:
        return _Failed(error)
