"""`custom`: a function of the user's, from the bundle in the task."""

from dataclasses import replace

from pydantic import BaseModel

from doggedly.core.bundles.custom_strategy import own_strategy
from doggedly.model.errors import InputError
from doggedly.model.task.strategies import CustomConfig
from doggedly.workflows.primitives import Job, restored
from doggedly.workflows.user_code import guarded, load


class Stateless(BaseModel):
    """The user's state is restored under the guard, as its validators are their code too."""


async def run(state: Stateless, job: Job[CustomConfig]) -> None:
    if job.config.bundle is None:
        raise InputError("a `custom` strategy needs its `bundle`. Start the task with the CLI or the Python client.")
    module = load(job.config.bundle)

    async def call() -> None:
        own = own_strategy(module, job.config)
        with restored("own", own.state, job.workspace, job.task.agent, shown=job.within is None) as theirs:
            await own.function(theirs, replace(job, config=own.config))  # type: ignore[arg-type]

    await guarded(call)
