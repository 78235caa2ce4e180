"""`single`, `sequential` and `decomposition`: the goal loop, over one goal, the task's goals or a plan."""

from doggedly.core import prompts
from doggedly.model.task.strategies import DecompositionConfig, GraphConfig, SequentialConfig, SingleConfig
from doggedly.workflows.primitives import Job, checkpoint, room
from doggedly.workflows.strategies.shared.goal_loop import GoalLoop, GraphProgress
from doggedly.workflows.strategies.shared.planner import plan_task


async def single(state: GraphProgress, job: Job[SingleConfig]) -> None:
    await GoalLoop(state, job, [job.task_goal()]).run()


async def sequential(state: GraphProgress, job: Job[SequentialConfig]) -> None:
    task = job.task
    if not task.goals and not state.added:
        prompt = prompts.plan(task.prompt, task.milestone_validators, job.config.target_subgoals)
        state.added = await plan_task(job, prompt)
        await checkpoint(state)
    await GoalLoop(state, job, task.goals or ()).run(_width(job, planned=not task.goals))


async def decomposition(state: GraphProgress, job: Job[DecompositionConfig]) -> None:
    config = job.config
    if not state.added:
        prompt = prompts.plan(job.task.prompt, job.task.milestone_validators, most=config.max_subgoals)
        state.added = await plan_task(job, prompt, review=True, model=config.decomposer_model, most=config.max_subgoals)
        await checkpoint(state)
    await GoalLoop(state, job, ()).run(_width(job, planned=True))


def _width(job: Job[GraphConfig], *, planned: bool) -> int:
    """A planner is told to list each dependency. A user may rely on the order of their goals."""
    return job.config.max_parallel or (room() if planned and not job.within else 1)
