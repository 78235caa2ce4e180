"""The child workflow of a `subrun`. Its id is `RUN/sub-NAME`, and its events, lanes and budget are the run's."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel
from temporalio import workflow
from temporalio.common import RawValue

from doggedly.model import errors
from doggedly.model.payloads.subruns import SUBRUN_WORKFLOW, Invocation, RelayReply, SubrunInput, SubrunResult
from doggedly.model.task.scripts import ScriptConfig
from doggedly.workflows.lifecycle import init_workspace
from doggedly.workflows.primitives.checkpoints import restored
from doggedly.workflows.runtime.kernel import Kernel, join
from doggedly.workflows.runtime.lanes import Lanes
from doggedly.workflows.scripts import child_signals
from doggedly.workflows.scripts.invoke import Invoker

_KINDS = (errors.Halted, errors.AgentFailed, errors.CommandFailed)


class _Nothing(BaseModel):
    pass


@workflow.defn(name=SUBRUN_WORKFLOW)
class SubrunWorkflow:
    @workflow.init
    def __init__(self, request: SubrunInput) -> None:
        kernel = self.kernel = Kernel(request.launch)
        kernel.task, kernel.lanes = request.task, Lanes(request.lane)
        self._parent = kernel.parent = child_signals.Parent(kernel)
        self._parent.heard = request.heard

    @workflow.run
    async def run(self, request: SubrunInput) -> SubrunResult:
        kernel = self.kernel
        init_workspace(kernel)
        chores = [asyncio.create_task(chore) for chore in (kernel.recorder.run(), self._parent.keep_told())]
        invoker, result = (
            Invoker(ScriptConfig.model_validate(request.config), request.invocation),
            SubrunResult(commit=""),
        )
        try:
            with restored("subrun", _Nothing, kernel.root, kernel.task.agent):
                value = await invoker.run()
        except errors.DoggedlyError as error:
            kind = next((kind for kind in _KINDS if isinstance(error, kind)), errors.RunFailed)
            value, result.error, result.error_kind = None, str(error), kind.__name__
        finally:
            await kernel.recorder.flush()
            await join(chores, cancel=True)
        if isinstance(value, Invocation):
            kernel.saved.head = kernel.root.commit
            launch = request.launch.model_copy(update={"saved": kernel.saved})
            workflow.continue_as_new(
                request.model_copy(update={"launch": launch, "invocation": value, "heard": self._parent.heard})
            )
        result.commit, result.value = kernel.root.commit, value
        result.calls, result.failed = invoker.calls, kernel.saved.failed
        return result

    @workflow.signal(dynamic=True)
    def signal(self, name: str, args: Sequence[RawValue]) -> None:
        converter = workflow.payload_converter()
        if name in ("pause", "resume"):
            self.kernel.saved.paused = name == "pause"
        elif name == "reply":
            self._parent.hear(converter.from_payload(args[0].payload, RelayReply))
        elif name in child_signals.SIGNALS:
            child_signals.receive(self.kernel, name, converter.from_payload(args[0].payload))
