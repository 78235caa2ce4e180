"""The run shell: the one workflow, with its signals and queries. It registers a run, keeps it going and ends it."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from doggedly.core.checks import verification
from doggedly.core.run_ids import is_run_id
from doggedly.core.tasks.parse import parse_task
from doggedly.model.errors import DoggedlyError, InputError, SetupError
from doggedly.model.events import RunEnded, RunStarted
from doggedly.model.payloads.machines import HookAnswer, HookCall
from doggedly.model.payloads.requests import Registered, Registration
from doggedly.model.payloads.run import TASK_WORKFLOW, RunOptions
from doggedly.model.views.run import LiveStatus
from doggedly.workflows import lifecycle, resets, signals
from doggedly.workflows.lifecycle import deliver_accepted_work
from doggedly.workflows.primitives import messages, questions
from doggedly.workflows.runtime import notifications
from doggedly.workflows.runtime.event_writer import STORE_RETRIES, STORE_TIMEOUT
from doggedly.workflows.runtime.kernel import Kernel, join
from doggedly.workflows.scripts import child_signals
from doggedly.workflows.status import StatusPublisher


@workflow.defn(name=TASK_WORKFLOW)
class TaskWorkflow:
    @workflow.init
    def __init__(self, task: Any, launch: RunOptions | None = None) -> None:
        # Temporal applies no type hints when a client leaves an argument out.
        self.kernel = Kernel(RunOptions.model_validate(launch or {}))
        self.publisher = StatusPublisher(self.kernel)
        self._refusal: InputError | None = None
        self._ending = False
        self.kernel.saved.paused &= self.kernel.launch.continued
        try:
            self.kernel.task = parse_task(task)
        except InputError as error:
            self._refusal = error

    @workflow.run
    async def run(self, task: Any, launch: RunOptions | None = None) -> dict[str, Any]:
        kernel = self.kernel
        stopped = await self._register(task)
        asyncio.create_task(kernel.recorder.run())  # noqa: RUF006 (the workflow's loop keeps its tasks)
        notifications.carry_on(kernel)
        watchers = [asyncio.create_task(self.publisher.run()), asyncio.create_task(deliver_accepted_work(kernel))]
        body = asyncio.create_task(self._work())
        try:
            while not (stopped or body.done()):
                await workflow.wait_condition(lambda: body.done() or self._may_continue_as_new())
                if not body.done() and self._may_continue_as_new():
                    carried = kernel.launch.model_copy(update={"saved": kernel.saved, "continued": True})
                    workflow.continue_as_new(args=[task, carried])
        except asyncio.CancelledError:
            pass
        await join([body, *watchers], cancel=True)
        return await self._end(self._outcome(body))

    @workflow.signal(dynamic=True)
    def signal(self, name: str, args: Sequence[RawValue]) -> None:
        """Payloads are decoded here, so that a malformed one cannot fail the workflow's task."""
        if self._refusal or self._ending or len(args) > 1:
            return
        payload = _decoded(args[0]) if args else None
        if name == "answer":
            questions.receive(self.kernel, payload)
        elif name == "alert":
            signals.receive_alert(self.kernel, payload)
        elif name in child_signals.SIGNALS:
            child_signals.receive(self.kernel, name, payload)
        elif name in messages.SIGNALS:
            messages.deliver(self.kernel, name, payload)
        elif name in signals.KINDS:
            signals.receive(self.kernel, name, payload)

    @workflow.query
    def status(self) -> LiveStatus:
        return self.publisher.live_status()

    @workflow.query
    def hook(self, call: HookCall) -> HookAnswer:
        hook = self.kernel.hooks.get(call.machine)
        return hook(call) if hook else HookAnswer(action="deny", text="The state has been left.")

    def follow_reset(self) -> None:
        self.kernel.was_reset = True
        if not self._ending:
            resets.restate(self.kernel, self._started(), self.publisher.live_status())

    async def _register(self, task: Any) -> bool:
        """Enters the run in the store. Returns whether it was stopped meanwhile."""
        kernel, info = self.kernel, workflow.info()
        if kernel.launch.continued:
            return False
        if not is_run_id(info.workflow_id):
            raise ApplicationError(
                "The workflow id names a folder and a branch: use up to 120 letters, digits, `-`, `_` and single dots.",
                non_retryable=True,
            )
        started = self._started()
        handle = workflow.start_local_activity(
            "register",
            Registration(execution=started.execution, task=task, launch=kernel.launch, started=started),
            result_type=Registered,
            start_to_close_timeout=STORE_TIMEOUT,
            retry_policy=STORE_RETRIES,
        )
        stopped = False
        while not handle.done():
            try:
                await workflow.wait([handle])
            except asyncio.CancelledError:
                stopped = True
        if not handle.result().accepted:
            raise ApplicationError("An earlier run has this workflow id. Choose another.", non_retryable=True)
        kernel.saved.searchable = handle.result().searchable
        self.publisher.index(started.strategy)
        return stopped

    def _started(self) -> RunStarted:
        kernel, info = self.kernel, workflow.info()
        started = RunStarted(at=workflow.now(), name=info.workflow_id, execution=info.first_execution_run_id)
        started.caller = kernel.launch.caller
        if self._refusal is None:
            started.name, started.tags, started.mock = kernel.task.title, kernel.task.tags, kernel.launch.mock
            started.strategy, started.agent = kernel.task.strategy.kind, kernel.task.agent.type
        return started

    async def _work(self) -> None:
        if self._refusal:
            raise self._refusal
        if not self.kernel.launch.continued:
            lifecycle.begin(self.kernel)
        await lifecycle.prepare(self.kernel)
        await lifecycle.run_strategy(self.kernel)

    def _may_continue_as_new(self) -> bool:
        """Nothing is in flight, so every branch is parked at a checkpoint or a question."""
        kernel = self.kernel
        settled = kernel.in_flight == 0 and not kernel.pins and kernel.recorder.idle and kernel.saved.checkpoints > 0
        return settled and kernel.history_is_long

    def _outcome(self, body: asyncio.Task[None]) -> RunEnded:
        saved, now = self.kernel.saved, workflow.now()
        if body.cancelled():
            return RunEnded(at=now, status="stopped", reason="stopped on request")
        if isinstance(error := body.exception(), DoggedlyError):
            bad_setup = isinstance(error, InputError | SetupError) and saved.green is None
            return RunEnded(at=now, status="failed", reason=str(error), bad_setup=bad_setup, result=saved.result)
        if error:
            # A fault of ours fails the workflow's task and not the run, which carries on once it is mended.
            raise error
        mock = self.kernel.launch.mock
        doubt, findings = verification.why_unverified(saved, mock=mock), verification.findings(saved, mock=mock)
        reason = doubt and f"not verified: {doubt}"
        return RunEnded(
            at=now, status="succeeded", verified=not doubt, reason=reason, result=saved.result, findings=findings
        )

    async def _end(self, ended: RunEnded) -> dict[str, Any]:
        kernel = self.kernel
        self._ending, kernel.saved.paused = True, False
        kernel.saved.open_questions, kernel.saved.early_answers = [], []
        kernel.saved.goals = {
            id: ("pending" if was == "in_progress" else was, n) for id, (was, n) in kernel.saved.goals.items()
        }
        kernel.emit(ended)
        kernel.recorder.save(kernel.saved)
        self.publisher.announce(ended)
        notifications.announce(kernel, ended)
        await notifications.settle(kernel)
        finish = asyncio.create_task(kernel.call("finish", None, type(None), "hand over the results"))
        while not finish.done():
            with contextlib.suppress(asyncio.CancelledError):
                await workflow.wait([finish])
        if error := finish.exception():
            workflow.logger.warning("The results were not handed over; `doggedly pull` tries again: %s", error)
        if ended.status == "stopped":
            raise asyncio.CancelledError
        if ended.status == "failed":
            raise ApplicationError(ended.reason or "", type="RunFailed", non_retryable=True)
        return {"commit": kernel.saved.head, "verified": ended.verified}


def _decoded(raw: RawValue) -> Any:
    try:
        return workflow.payload_converter().from_payload(raw.payload)
    except (KeyError, RuntimeError, ValueError):
        return None
