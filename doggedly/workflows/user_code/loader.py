"""Loads a bundle for one run, and turns the faults of its code into that run's failure."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.worker.workflow_sandbox import RestrictedWorkflowAccessError

from doggedly.core.bundles.determinism import refusal
from doggedly.core.bundles.error_location import blame, innermost
from doggedly.core.bundles.importer import Program
from doggedly.core.bundles.step_limit import Meter
from doggedly.model.errors import DoggedlyError, RunFailed
from doggedly.model.task.bundle import Bundle
from doggedly.workflows.runtime.kernel import current
from doggedly.workflows.user_code.sandbox import overdue

T = TypeVar("T")


_failed: ContextVar[dict[asyncio.Task[Any] | None, None]] = ContextVar("failed")
"""The tasks under the innermost guard in which the user's code has raised, in order."""


def _failing() -> None:
    _failed.get({}).setdefault(asyncio.current_task())


def _caught() -> None:
    """A catch-all may clean up, but a run that swallowed one of these could be neither stopped nor evicted."""
    error = sys.exception()
    if isinstance(error, asyncio.CancelledError):
        if (task := asyncio.current_task()) and task.cancelling():
            raise error
    elif error and _is_temporals(error):
        raise error


def _new_meter() -> Meter:
    return Meter(overdue, workflow.info().get_current_history_length, _failing, _caught)


@dataclass
class _Loaded:
    meter: Meter = field(default_factory=_new_meter)
    programs: dict[str, Program] = field(default_factory=dict)


def load(bundle: Bundle, entry: str | None = None) -> ModuleType:
    """Imports the bundle's entry, or another of its files, once per execution. Raises `RunFailed`."""
    loaded, digest = current().singleton(_Loaded), bundle.digest
    if digest not in loaded.programs:
        loaded.programs[digest] = Program(bundle, loaded.meter, workflow.unsafe.imports_passed_through)
    with blamed():
        return loaded.programs[digest].load(entry)


async def guarded(call: Callable[[], Awaitable[T]]) -> T:
    """Awaits a user's code. What it does wrong is raised as `RunFailed`, with the file and line."""
    outer = _failed.get({})
    failed: dict[asyncio.Task[Any] | None, None] = {}
    _failed.set(failed)
    try:
        with blamed():
            result = await call()
            for task in failed:
                # asyncio's own flag for an exception that nobody has looked at, which it would only log.
                if task and getattr(task, "_log_traceback", False):
                    task.result()
            return result
    finally:
        _failed.set(outer)


@contextmanager
def blamed() -> Iterator[None]:
    """`guarded` for code that does not wait."""
    meter = current().singleton(_Loaded).meter
    try:
        yield
    except BaseException as error:
        cause = innermost(error)
        if _is_temporals(cause):
            raise
        if meter.abort:
            raise RunFailed(blame(meter.abort)) from None
        if isinstance(cause, DoggedlyError):
            raise cause from cause.__cause__
        refused = refusal(cause.qualified_name) if isinstance(cause, RestrictedWorkflowAccessError) else None
        raise RunFailed(blame(error, refused)) from None
    if meter.abort:
        raise RunFailed(blame(meter.abort))


def _is_temporals(error: BaseException) -> bool:
    """Cancellation, eviction, continue-as-new, the deadlock interrupt or a replay mismatch."""
    if isinstance(error, Exception):
        return isinstance(error, workflow.NondeterminismError) and not isinstance(error, RestrictedWorkflowAccessError)
    return isinstance(error, asyncio.CancelledError | GeneratorExit) or type(error).__module__.startswith("temporalio.")
