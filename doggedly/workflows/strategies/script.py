"""`script`: a user's async function."""

from pydantic import BaseModel

from doggedly.model.errors import InputError
from doggedly.model.payloads.subruns import Invocation
from doggedly.model.task.scripts import ScriptConfig
from doggedly.workflows.primitives.checkpoints import checkpoint, place, show_phases
from doggedly.workflows.primitives.jobs import Job
from doggedly.workflows.runtime.kernel import current
from doggedly.workflows.scripts.invoke import Invoker


class ScriptProgress(BaseModel):
    restarted: Invocation | None = None


async def run(state: ScriptProgress, job: Job[ScriptConfig]) -> None:
    config, kernel = job.config, current()
    if config.bundle is None:
        raise InputError("the script has no source. Put its files in strategy.config.bundle.")
    invocation = state.restarted or Invocation(file="", args=config.args, scope=place())
    invoker = Invoker(config, invocation.model_copy(update={"file": config.bundle.entry}))
    if not state.restarted:
        show_phases((await invoker.script()).settings.get("phases", ()))
    if isinstance(result := await invoker.run(), Invocation):
        state.restarted, kernel.saved.decided, kernel.saved.failed = result, {}, {}
        await checkpoint(state, afresh=True)
    kernel.saved.result = result
