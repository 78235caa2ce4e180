"""`machine`: a user's state machine."""

from dataclasses import asdict

from pydantic import BaseModel
from temporalio import workflow

from doggedly.core.machines.definition import machine_of
from doggedly.core.machines.verify import require_sound
from doggedly.model.errors import InputError
from doggedly.model.events import MachineDrawn
from doggedly.model.task.scripts import ScriptConfig
from doggedly.views.drawing.machines import machine_figure
from doggedly.workflows.machines.execution import MachineExecution, MachineProgress
from doggedly.workflows.machines.interpreter import interpret
from doggedly.workflows.primitives import Job, emit, restored
from doggedly.workflows.user_code import guarded, load


class Stateless(BaseModel):
    """The machine works in a fork, whose commit is saved with the state at a place of its own."""


async def run(state: Stateless, job: Job[ScriptConfig]) -> None:
    if (bundle := job.config.bundle) is None:
        raise InputError("the machine has no source. Put its files in strategy.config.bundle.")

    async def call() -> None:
        machine = machine_of(load(bundle), bundle.entry)
        require_sound(machine)
        emit(MachineDrawn(at=workflow.now(), figure=asdict(machine_figure(machine))))
        with (
            job.workspace.fork().reserved() as work,
            restored("states", MachineProgress, work, job.task.agent, shown=job.within is None) as progress,
        ):
            await interpret(MachineExecution(machine, progress, job, work), job.config.args)

    await guarded(call)
