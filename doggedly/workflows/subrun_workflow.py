"""The child workflow of a `subrun`. Its id is `RUN/sub-NAME`, and its events, lanes and budget are the run's."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel
from temporalio import workflow
from temporalio.common import RawValue

from doggedly.model import errors
from doggedly.model.payloads.subruns import SUBRUN_WORKFLOW, Invocation, RelayReply, SubrunInput, SubrunResult
from doggedly.model.task.scripts import ScriptConfig
from doggedly.workflows.primitives import Workspace
from doggedly.workflows.primitives.checkpoints import restored
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.runtime.tasks import join
from doggedly.workflows.scripts import child_signals
from doggedly.workflows.scripts.invoke import Invoker
from doggedly.workflows.scripts.subruns import ERROR_KINDS
from doggedly.workflows.strategies.registry import function_of


class _NoState(BaseModel):
    pass


@workflow.defn(name=SUBRUN_WORKFLOW)
class SubrunWorkflow:
    @workflow.init
    def __init__(self, request: SubrunInput) -> None:
        self.kernel = Kernel(request.task, request.launch, function_of, request)
        assert self.kernel.parent
        self._parent = self.kernel.parent

    @workflow.run
    async def run(self, request: SubrunInput) -> SubrunResult:
        kernel = self.kernel
        background = [asyncio.create_task(kernel.events.run()), asyncio.create_task(self._parent.report_waits())]
        invoker = Invoker(ScriptConfig.model_validate(request.config), request.invocation)
        result, value = SubrunResult(commit=""), None
        try:
            with restored("subrun", _NoState, Workspace.root(), kernel.task.agent):
                value = await invoker.run()
        except errors.DoggedlyError as error:
            result.error = str(error)
            result.error_kind = next(
                (kind for kind in ERROR_KINDS if isinstance(error, kind)), errors.RunFailed
            ).__name__
        finally:
            await kernel.events.flush()
            await join(background, cancel=True)
        if isinstance(value, Invocation):
            carried = {"launch": kernel.options_with_state(), "invocation": value, "heard": self._parent.reply_count}
            workflow.continue_as_new(request.model_copy(update=carried))
        result.commit = kernel.acceptance.head
        result.value = value
        result.calls = invoker.calls
        result.failed = kernel.calls.failures
        return result

    @workflow.signal(dynamic=True)
    def signal(self, name: str, args: Sequence[RawValue]) -> None:
        converter = workflow.payload_converter()
        if name in ("pause", "resume"):
            self.kernel.halts.set_paused(name == "pause")
        elif name == "reply":
            self._parent.receive(converter.from_payload(args[0].payload, RelayReply))
        elif name in child_signals.SIGNALS:
            child_signals.receive(self.kernel, name, converter.from_payload(args[0].payload))
