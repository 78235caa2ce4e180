"""`composite`: strategies in sequence, each starting from what the one before it left."""

from dataclasses import replace

from pydantic import BaseModel

from doggedly.model.task.strategies import CompositeConfig
from doggedly.workflows.primitives import Job, checkpoint, follow, log


class Stages(BaseModel):
    done: int = 0


async def run(state: Stages, job: Job[CompositeConfig]) -> None:
    stages = job.config.stages
    with_goals = next((number for number, stage in enumerate(stages, 1) if stage.takes_goals), None)
    for number, stage in enumerate(stages[state.done :], state.done + 1):
        log(f"Stage {number} of {len(stages)}: {stage.kind}")
        given = job.task.goals if number == with_goals else None
        part = replace(
            job,
            task=job.task.model_copy(update={"goals": given}),
            final=job.final and number == len(stages),
            prefix=f"{job.prefix}s{number}.",
        )
        await follow(stage, part, f"{number}.{stage.kind}")
        state.done = number
        await checkpoint(state)
