"""`decomposition`: a read-only planning session, a person's review, and then the goals."""

from doggedly.model.strategies import DecompositionConfig
from doggedly.rules import prompts
from doggedly.workflows.primitives import Job, checkpoint
from doggedly.workflows.strategies.goal_loop import GoalLoop, Progress
from doggedly.workflows.strategies.planning import plan_task


async def run(state: Progress, job: Job[DecompositionConfig]) -> None:
    config = job.config
    if not state.added:
        prompt = prompts.plan(job.task.prompt, job.task.milestone_validators, most=config.max_subgoals)
        state.added = await plan_task(job, prompt, review=True, model=config.decomposer_model, most=config.max_subgoals)
        await checkpoint(state)
    await GoalLoop(state, job, ()).run(config.max_parallel)
