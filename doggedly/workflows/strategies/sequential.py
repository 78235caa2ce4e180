"""`sequential`: the task's goals, or a planner's, in the order of their dependencies."""

from doggedly.model.strategies import SequentialConfig
from doggedly.rules import prompts
from doggedly.workflows.primitives import Job, checkpoint
from doggedly.workflows.strategies.goal_loop import GoalLoop, Progress
from doggedly.workflows.strategies.planning import plan_task


async def run(state: Progress, job: Job[SequentialConfig]) -> None:
    task = job.task
    if not task.goals and not state.added:
        prompt = prompts.plan(task.prompt, task.milestone_validators, job.config.target_subgoals)
        state.added = await plan_task(job, prompt)
        await checkpoint(state)
    await GoalLoop(state, job, task.goals or ()).run(job.config.max_parallel)
