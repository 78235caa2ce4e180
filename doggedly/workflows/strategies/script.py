"""`script`: a user's async function."""

from pydantic import BaseModel
from temporalio import workflow

from doggedly.model.errors import InputError
from doggedly.model.events import PhasesPlanned
from doggedly.model.payloads.subruns import Invocation
from doggedly.model.task.scripts import ScriptConfig
from doggedly.workflows.primitives import Job, checkpoint, emit, place, set_result
from doggedly.workflows.scripts.invoke import Invoker, forget_calls


class ScriptProgress(BaseModel):
    restarted: Invocation | None = None


async def run(state: ScriptProgress, job: Job[ScriptConfig]) -> None:
    config = job.config
    if config.bundle is None:
        raise InputError("the script has no source. Put its files in strategy.config.bundle.")
    invocation = state.restarted or Invocation(file="", args=config.args, scope=place())
    invoker = Invoker(config, invocation.model_copy(update={"file": config.bundle.entry}))
    if not state.restarted and (phases := (await invoker.script()).settings.get("phases")):
        emit(PhasesPlanned(at=workflow.now(), names=[str(name)[:100] for name in phases[:100]]))
    if isinstance(result := await invoker.run(), Invocation):
        state.restarted = result
        forget_calls()
        await checkpoint(state, afresh=True)
    set_result(result)
