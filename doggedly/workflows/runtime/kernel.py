"""The state of one execution, which all primitives share, and their one way to an activity."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar, cast

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from doggedly.core.placement import host_queue
from doggedly.core.text import headline
from doggedly.model.agents import AgentSpec
from doggedly.model.base import StoredModel
from doggedly.model.errors import Halted, RunFailed, SetupError
from doggedly.model.payloads.machines import HookAnswer, HookCall
from doggedly.model.payloads.questions import Answer
from doggedly.model.payloads.requests import BAD_SETUP, LaneConfig, Merged
from doggedly.model.payloads.run import Host, RunOptions, RunState
from doggedly.model.task.hitl import Trigger
from doggedly.model.task.limits import BudgetThreshold, Resources
from doggedly.model.task.spec import Task
from doggedly.model.task.spin import SpinDetection
from doggedly.model.task.strategies import Strategy
from doggedly.workflows.runtime.contention import RUNS_COMMANDS, Contention, Overlap
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter
from doggedly.workflows.runtime.lanes import Lanes
from doggedly.workflows.runtime.placement import HOST_PATIENCE, Placement

if TYPE_CHECKING:
    from doggedly.core.checks.ratchet import GateDecision
    from doggedly.workflows.primitives.workspace import Workspace
    from doggedly.workflows.scripts.child_signals import Child, Parent

T = TypeVar("T")

HEARTBEAT_TIMEOUT = timedelta(seconds=12)
"""How long a dead worker goes unnoticed. With the restart and one retry interval, work resumes within 20 s."""
_NO_TIME_LIMIT = timedelta(days=365)
_BYTES_PER_TASK = 2_000_000
_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=4))


class Kernel:
    task: Task
    site: LaneConfig
    root: "Workspace"
    vet: Callable[[str, str | None], Awaitable["GateDecision"]]
    resolve: Callable[["Workspace", Merged, tuple[str, str], str, str | None], Awaitable[bool]]
    strategy_of: Callable[[Strategy], Callable[[Any, Any], Awaitable[None]]]
    """These three are needed by the primitives, and are themselves built on them."""

    def __init__(self, launch: RunOptions) -> None:
        self.launch = launch
        self.saved = launch.saved or RunState()
        self.recorder = WorkflowEventWriter()
        self.emit = self.recorder.emit
        self.in_flight = 0
        """Activities and timers. With none, the run is either waiting for a person or ready to continue-as-new."""
        self.doing: list[str] = []
        self.delays: list[str] = []
        """Why sessions are asleep."""
        self.carried_questions = list(self.saved.open_questions)
        """Open since before continue-as-new, and not yet asked again."""
        self.was_reset = False
        self.resent: list[Answer] = []
        """Answers that came before their questions. They count after a reset, which sends all of them at once."""
        self.halted = False
        """No session starts, until a person has answered."""
        self.aborted: Halted | None = None
        """That person's `abort`, which holds for every session."""
        self.mark: BudgetThreshold | None = None
        """The part of the budget that a person is being asked about."""
        self.pins = 0
        """Waits in the midst of a call, which a new execution would not come back to."""
        self.halts = 0
        """How many halts have been lifted."""
        self.notifying: list[asyncio.Task[None]] = []
        self.lanes = Lanes()
        self.contention = Contention()
        self.parent: Parent | None = None
        """Set in the child workflow of a `subrun`."""
        self.hooks: dict[str, Callable[[HookCall], HookAnswer]] = {}
        """Of the states whose sessions are running, by their machine's place."""
        self.children: dict[str, Child] = {}
        self.wants_new_history = False
        self._placement = Placement(self)
        self._sent = 0, 0
        """The length of the history in this workflow task, and the bytes that the task has scheduled."""
        self._calls: Counter[str] = Counter()

    @property
    def resources(self) -> Resources:
        return self.saved.resources or self.task.resources

    def judge(self, model: str | None = None) -> AgentSpec | None:
        spec = AgentSpec(type="mock") if self.launch.mock else self.task.judging_agent
        return spec and spec.model_copy(update={"model": model or spec.model})

    def may_ask(self, trigger: Trigger | None = None) -> bool:
        return not self.why_nobody(trigger)

    def why_nobody(self, trigger: Trigger | None) -> str:
        if self.launch.unattended or not self.task.hitl.enabled:
            return "the run is unattended"
        return f"hitl.triggers lacks {trigger}" if trigger and trigger not in self.task.hitl.triggers else ""

    @property
    def spin(self) -> SpinDetection:
        spin = self.task.spin_detection
        asks_in_vain = spin.on_spin == "terminate_and_hitl" and "spin_detected" not in self.task.hitl.triggers
        return spin.model_copy(update={"on_spin": "terminate_and_retry"}) if asks_in_vain else spin

    @contextmanager
    def idling(self, reason: str) -> Iterator[None]:
        """Shows why nothing happens."""
        self.delays.append(reason)
        try:
            yield
        finally:
            self.delays.remove(reason)

    @contextmanager
    def pinned(self) -> Iterator[None]:
        self.pins += 1
        try:
            yield
        finally:
            self.pins -= 1

    @contextmanager
    def halt(self) -> Iterator[None]:
        self.halted = True
        try:
            with self.pinned():
                yield
        finally:
            self.halted, self.halts = False, self.halts + 1

    @contextmanager
    def busy(self) -> Iterator[None]:
        self.in_flight += 1
        try:
            yield
        finally:
            self.in_flight -= 1

    def call_id(self, content: str) -> str:
        """Names a call by its content, so that it has the same name after a resume from the last checkpoint."""
        digest = hashlib.sha256(f"{self.saved.checkpoints} {content}".encode()).hexdigest()
        self._calls[digest] += 1
        return f"{digest} {self._calls[digest]}"

    @property
    def history_is_long(self) -> bool:
        return self.wants_new_history or workflow.info().is_continue_as_new_suggested()

    async def make_room(self, request: StoredModel | None) -> None:
        """Temporal ends a workflow whose one task schedules over 4 MiB, so large requests wait for the next task."""
        size = len(request.model_dump_json().encode()) if request else 0
        while True:
            task = workflow.info().get_current_history_length()
            sent = self._sent[1] if self._sent[0] == task else 0
            if not sent or sent + size <= _BYTES_PER_TASK:
                self._sent = task, sent + size
                return
            await workflow.sleep(0.001)

    async def call(
        self,
        activity: str,
        request: StoredModel | None,
        result: type[T],
        summary: str,
        *,
        overlap: Overlap | None = None,
        exclusive: bool = False,
    ) -> T:
        """Runs an activity. If the caller is cancelled, this returns only once the activity's processes are gone.

        `overlap` learns whether other commands ran meanwhile. `exclusive` is for the holder of `contention.exclusive`.
        """
        if self.saved.paused:
            with self.pinned():
                await workflow.wait_condition(lambda: not self.saved.paused)
        contends = activity in RUNS_COMMANDS and not exclusive
        if contends:
            with self.pinned():
                await self.contention.wait_for_turn()
        with self.busy(), self.contention.running(overlap or Overlap()) if contends else nullcontext():
            while True:
                host = await self._placement.host_for(request)
                handle = await self._attempt(activity, request, result, summary, host)
                if not self._placement.has_lost(host, handle.exception()):
                    break
        try:
            return handle.result()
        except ActivityError as error:
            cause = error.cause
            message = cause.message if isinstance(cause, ApplicationError) else str(cause)
            if isinstance(cause, ApplicationError) and cause.type == BAD_SETUP:
                raise SetupError(message) from None
            raise RunFailed(f"{summary}: {message}") from error

    async def _attempt(
        self, activity: str, request: StoredModel | None, result: type[T], summary: str, host: Host | None
    ) -> asyncio.Task[T]:
        """Returns the activity once it has ended."""
        await self.recorder.flush()
        await self.make_room(request)
        handle = workflow.start_activity(
            activity,
            request,
            result_type=result,
            summary=headline(summary, 90),
            task_queue=host_queue(host.name) if host else None,
            schedule_to_start_timeout=HOST_PATIENCE if host else None,
            start_to_close_timeout=_NO_TIME_LIMIT,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            retry_policy=_RETRIES,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        self.doing.append(summary)
        try:
            await join([handle], cancel=False)
        finally:
            self.doing.remove(summary)
        return handle


async def join(tasks: list[asyncio.Task[Any]], *, cancel: bool) -> None:
    """Waits until all tasks have ended. A cancellation is passed on to them, and raised when they have.

    Awaiting an activity directly would lose the cancellation whenever the activity finishes in spite of it.
    """
    cancelled: asyncio.CancelledError | None = None
    while running := [task for task in tasks if not task.done()]:
        if cancel:
            for task in running:
                task.cancel()
        try:
            await workflow.wait(running)
        except asyncio.CancelledError as error:
            cancel, cancelled = True, error
    for task in tasks:
        if not task.cancelled():
            task.exception()
    if cancelled:
        raise cancelled


def demands_proof() -> bool:
    """False while a history is replayed that was recorded before goals had to show their work."""
    return workflow.patched("proof")


def current() -> Kernel:
    return cast(Kernel, workflow.instance().kernel)
