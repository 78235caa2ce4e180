"""What keeps sessions from starting: a pause, the budget's limits, and a halt that waits for a person."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from pydantic import ValidationError
from temporalio import workflow

from doggedly.core.sessions import budget
from doggedly.model.errors import Halted
from doggedly.model.payloads.run import RunState
from doggedly.model.task.limits import BudgetThreshold, Resources, Total
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter
from doggedly.workflows.runtime.quiescence import Quiescence


class Halts:
    """Owns `paused`, `resources`, `confirmed` and `alerts` of the run's state."""

    def __init__(self, state: RunState, given: Resources, events: WorkflowEventWriter, quiescence: Quiescence) -> None:
        self._state = state
        self._given = given
        self._events = events
        self._quiescence = quiescence
        self._halted = False
        self._generation = 0
        self._rate_limits = 0
        self._abort: Halted | None = None
        self._threshold: BudgetThreshold | None = None

    @property
    def is_paused(self) -> bool:
        return self._state.paused

    @property
    def is_halted(self) -> bool:
        """No session starts until a person has answered."""
        return self._halted

    @property
    def is_aborted(self) -> bool:
        return self._abort is not None

    @property
    def generation(self) -> int:
        """How many halts have been lifted. Sessions that started in one generation share one question."""
        return self._generation

    @property
    def rate_limits(self) -> int:
        """How many sessions of this execution have met one."""
        return self._rate_limits

    @property
    def resources(self) -> Resources:
        return self._state.resources or self._given

    @property
    def confirmed(self) -> list[str]:
        return list(self._state.confirmed)

    @property
    def alerts(self) -> list[str]:
        return list(self._state.alerts)

    @property
    def is_threshold_lifted(self) -> bool:
        """Whether the limit that a person was last asked about has been raised since."""
        return self._threshold is not None and budget.lifted(self._threshold, self.resources)

    def note_rate_limit(self) -> None:
        self._rate_limits += 1

    def set_paused(self, paused: bool) -> None:
        self._state.paused = paused

    async def wait_while_paused(self) -> None:
        if self.is_paused:
            with self._quiescence.uninterruptible():
                await workflow.wait_condition(lambda: not self.is_paused)

    async def wait_until_sessions_may_start(self) -> None:
        """Raises a person's `abort`, which holds for every session."""
        if self._halted or self.is_paused:
            with self._quiescence.uninterruptible():
                await workflow.wait_condition(lambda: not (self._halted or self.is_paused))
        if self._abort:
            raise self._abort

    @contextmanager
    def halt(self) -> Iterator[None]:
        self._halted = True
        try:
            with self._quiescence.uninterruptible():
                yield
        finally:
            self._halted = False
            self._generation += 1

    def abort(self, error: Halted) -> None:
        self._abort = error

    def note_threshold_in_question(self, threshold: BudgetThreshold) -> None:
        self._threshold = threshold

    def confirm(self, threshold: BudgetThreshold) -> None:
        self._state.confirmed.append(threshold.key)

    def note_alert(self, threshold: BudgetThreshold) -> bool:
        """False if this threshold has been announced before."""
        if threshold.key in self._state.alerts:
            return False
        self._state.alerts.append(threshold.key)
        return True

    def set_limits(self, limits: Mapping[Total, float]) -> None:
        for total, limit in limits.items():
            key = budget.KEYS[total]
            try:
                self._state.resources = Resources.model_validate(self.resources.model_dump() | {key: limit})
            except ValidationError:
                self._events.log(f"{key} cannot be {limit:g}.", "warning")
            else:
                self._events.log(f"{key} is now {budget.amount(total, limit)}.")
                self._events.save_state()

    def follow_parent(self, resources: Resources, confirmed: Sequence[str]) -> None:
        """A child workflow shares its parent's budget."""
        self._state.resources = resources
        self._state.confirmed = list(confirmed)
