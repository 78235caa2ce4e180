"""`single`: the whole task is one goal, with no plan."""

from doggedly.model.goals import Goal
from doggedly.model.strategies import SingleConfig
from doggedly.rules.text import headline
from doggedly.workflows.primitives import Job
from doggedly.workflows.strategies.goal_loop import GoalLoop, Progress


async def run(state: Progress, job: Job[SingleConfig]) -> None:
    await GoalLoop(state, job, [Goal(id=job.goal_id("g.task"), name=job.task.name or headline(job.task.prompt))]).run()
