"""The primitives that add to the run's events and status: `log`, `emit`, `flush` and `idle`."""

from contextlib import AbstractContextManager
from typing import Literal

from doggedly.model.errors import InputError
from doggedly.model.events import Event, MachineDrawn, Measured, Notice, PhasesPlanned, PhaseStarted, StateEntered
from doggedly.workflows.runtime.kernel import current

_EMITTABLE = (MachineDrawn, Measured, Notice, PhasesPlanned, PhaseStarted, StateEntered)
"""The views believe the other events, such as `RunEnded` with its `verified`, so only the runtime writes those."""


def log(text: str, *, level: Literal["info", "warning"] = "info") -> None:
    """Adds a line to the run's events."""
    current().events.log(text, level)


def emit(event: Event) -> None:
    """Adds an event that describes a strategy's own progress."""
    if not isinstance(event, _EMITTABLE):
        raise InputError(f"emit() takes one of {', '.join(kind.__name__ for kind in _EMITTABLE)}")
    current().events.emit(event)


async def flush() -> None:
    """Waits until the events and checkpoints so far are in the store."""
    await current().events.flush()


def idle(reason: str) -> AbstractContextManager[None]:
    """Shows `reason` in the run's status while the block runs."""
    return current().quiescence.idle(reason)
