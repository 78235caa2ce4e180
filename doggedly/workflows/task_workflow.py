"""The run's workflow, with its signals and queries. It registers the run, continues as new, and ends the run."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from doggedly.core.run_ids import is_run_id
from doggedly.core.tasks.parse import parse_task
from doggedly.model.errors import DoggedlyError, InputError, SetupError
from doggedly.model.events import RunEnded, RunStarted
from doggedly.model.payloads.activities import FINISH, REGISTER
from doggedly.model.payloads.machines import HookAnswer, HookCall
from doggedly.model.payloads.requests import Registered, Registration
from doggedly.model.payloads.run import TASK_WORKFLOW, RunOptions
from doggedly.model.task.spec import Task
from doggedly.model.views.run import LiveStatus
from doggedly.workflows import lifecycle, resets, signals
from doggedly.workflows.delivery import deliver_accepted_work
from doggedly.workflows.runtime.event_writer import STORE_RETRIES, STORE_TIMEOUT
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.runtime.tasks import join
from doggedly.workflows.status import StatusPublisher
from doggedly.workflows.strategies.registry import function_of

_REFUSED = Task(prompt="The task was refused.")
"""Stands in for a task that is not valid, so that its run can still be registered and ended."""


@workflow.defn(name=TASK_WORKFLOW)
class TaskWorkflow:
    @workflow.init
    def __init__(self, task: Any, options: RunOptions | None = None) -> None:
        self._refusal: InputError | None = None
        self._ending = False
        try:
            parsed = parse_task(task)
        except InputError as error:
            parsed = _REFUSED
            self._refusal = error
        # Temporal applies no type hints when a client leaves an argument out.
        self.kernel = Kernel(parsed, RunOptions.model_validate(options or {}), function_of)
        self._publisher = StatusPublisher(self.kernel)
        if not self.kernel.options.continued:
            self.kernel.halts.set_paused(False)

    @workflow.run
    async def run(self, task: Any, options: RunOptions | None = None) -> dict[str, Any]:
        kernel = self.kernel
        stopped = await self._register(task)
        asyncio.create_task(kernel.events.run())  # noqa: RUF006 (the workflow's loop keeps its tasks)
        if kernel.options.continued:
            kernel.notifier.resend_unsent()
        else:
            kernel.notifier.drop_unsent()
        watchers = [asyncio.create_task(self._publisher.run()), asyncio.create_task(deliver_accepted_work(kernel))]
        body = asyncio.create_task(self._work())
        if kernel.options.continued and kernel.questions.has_carried:
            watchers.append(asyncio.create_task(kernel.close_abandoned_questions()))
        try:
            while not (stopped or body.done()):
                await workflow.wait_condition(lambda: body.done() or kernel.may_continue_as_new)
                if not body.done() and kernel.may_continue_as_new:
                    carried = kernel.options_with_state().model_copy(update={"continued": True})
                    workflow.continue_as_new(args=[task, carried])
        except asyncio.CancelledError:
            pass
        await join([body, *watchers], cancel=True)
        return await self._end(self._outcome(body))

    @workflow.signal(dynamic=True)
    def signal(self, name: str, args: Sequence[RawValue]) -> None:
        """Payloads are decoded here, so that a malformed one cannot fail the workflow's task."""
        if not (self._refusal or self._ending or len(args) > 1):
            signals.receive(self.kernel, name, _decoded(args[0]) if args else None)

    @workflow.query
    def status(self) -> LiveStatus:
        return self._publisher.live_status()

    @workflow.query
    def hook(self, call: HookCall) -> HookAnswer:
        hook = self.kernel.hooks.get(call.machine)
        return hook(call) if hook else HookAnswer(action="deny", text="The state has been left.")

    def follow_reset(self) -> None:
        self.kernel.questions.note_reset()
        if not self._ending:
            resets.restate(self.kernel, self._started(), self._publisher.live_status())

    async def _register(self, task: Any) -> bool:
        """Enters the run in the store. Returns whether it was stopped meanwhile."""
        kernel, info = self.kernel, workflow.info()
        if kernel.options.continued:
            return False
        if not is_run_id(info.workflow_id):
            raise ApplicationError(
                "The workflow id names a folder and a branch: use up to 120 letters, digits, `-`, `_` and single dots.",
                non_retryable=True,
            )
        started = self._started()
        handle = workflow.start_local_activity(
            REGISTER.name,
            Registration(execution=started.execution, task=task, launch=kernel.options, started=started),
            result_type=REGISTER.result_type,
            start_to_close_timeout=STORE_TIMEOUT,
            retry_policy=STORE_RETRIES,
        )
        stopped = False
        while not handle.done():
            try:
                await workflow.wait([handle])
            except asyncio.CancelledError:
                stopped = True
        registered: Registered = handle.result()
        if not registered.accepted:
            raise ApplicationError("An earlier run has this workflow id. Choose another.", non_retryable=True)
        kernel.start.note_registered(searchable=registered.searchable)
        self._publisher.index(started.strategy)
        return stopped

    def _started(self) -> RunStarted:
        task, options, info = self.kernel.task, self.kernel.options, workflow.info()
        started = RunStarted(
            at=workflow.now(), name=info.workflow_id, execution=info.first_execution_run_id, caller=options.caller
        )
        if self._refusal is None:
            started.name = asked.name if (asked := self.kernel.start.follow_up) else task.title
            started.tags = task.tags
            started.mock = options.mock
            started.strategy = task.strategy.kind
            started.agent = task.agent.type
        return started

    async def _work(self) -> None:
        if self._refusal:
            raise self._refusal
        if not self.kernel.options.continued:
            lifecycle.begin(self.kernel)
        await lifecycle.prepare(self.kernel)
        await lifecycle.run_strategy(self.kernel)

    def _outcome(self, body: asyncio.Task[None]) -> RunEnded:
        kernel, now = self.kernel, workflow.now()
        if body.cancelled():
            return RunEnded(at=now, status="stopped", reason="stopped on request")
        if isinstance(error := body.exception(), DoggedlyError):
            has_begun = kernel.acceptance.has_baseline or kernel.start.follow_up is not None
            bad_setup = isinstance(error, InputError | SetupError) and not has_begun
            result = kernel.checkpoints.result
            return RunEnded(at=now, status="failed", reason=str(error), bad_setup=bad_setup, result=result)
        if error:
            # A fault of ours fails the workflow's task and not the run, which carries on once it is mended.
            raise error
        return kernel.acceptance.success()

    async def _end(self, ended: RunEnded) -> dict[str, Any]:
        kernel = self.kernel
        self._ending = True
        kernel.halts.set_paused(False)
        kernel.questions.drop_all()
        kernel.goals.stop_work()
        kernel.events.emit(ended)
        kernel.events.save_state()
        self._publisher.announce(ended)
        kernel.notifier.announce(ended)
        await kernel.notifier.drain()
        finish = asyncio.create_task(kernel.activities.run(FINISH, None, "hand over the results"))
        while not finish.done():
            with contextlib.suppress(asyncio.CancelledError):
                await workflow.wait([finish])
        if error := finish.exception():
            workflow.logger.warning("The results were not handed over; `doggedly pull` tries again: %s", error)
        if ended.status == "stopped":
            raise asyncio.CancelledError
        if ended.status == "failed":
            raise ApplicationError(ended.reason or "", type="RunFailed", non_retryable=True)
        return {"commit": kernel.acceptance.head, "verified": ended.verified}


def _decoded(raw: RawValue) -> Any:
    try:
        return workflow.payload_converter().from_payload(raw.payload)
    except (KeyError, RuntimeError, ValueError):
        return None
