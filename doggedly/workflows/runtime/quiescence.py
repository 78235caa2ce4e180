"""Tracks what is under way, and so decides when the workflow may continue-as-new."""

from collections.abc import Iterator
from contextlib import contextmanager

from temporalio import workflow


class Quiescence:
    def __init__(self) -> None:
        self._in_flight = 0
        self._uninterruptible_waits = 0
        self._wants_new_history = False
        self._idle_reasons: list[str] = []

    @property
    def is_busy(self) -> bool:
        """Whether an activity, a timer or a child workflow is in flight."""
        return self._in_flight > 0

    @property
    def is_quiescent(self) -> bool:
        """Whether every branch is parked at a checkpoint, a question or a wait for a message."""
        return not (self._in_flight or self._uninterruptible_waits)

    @property
    def history_is_long(self) -> bool:
        return self._wants_new_history or workflow.info().is_continue_as_new_suggested()

    @property
    def idle_reason(self) -> str | None:
        return next(iter(self._idle_reasons), None)

    def request_new_history(self) -> None:
        self._wants_new_history = True

    def start_work(self) -> None:
        self._in_flight += 1

    def end_work(self) -> None:
        self._in_flight -= 1

    @contextmanager
    def busy(self) -> Iterator[None]:
        self.start_work()
        try:
            yield
        finally:
            self.end_work()

    @contextmanager
    def uninterruptible(self) -> Iterator[None]:
        """Blocks continue-as-new, for a wait in the middle of a call that a new execution would not come back to."""
        self._uninterruptible_waits += 1
        try:
            yield
        finally:
            self._uninterruptible_waits -= 1

    @contextmanager
    def idle(self, reason: str) -> Iterator[None]:
        """Shows `reason` in the run's status."""
        self._idle_reasons.append(reason)
        try:
            yield
        finally:
            self._idle_reasons.remove(reason)
