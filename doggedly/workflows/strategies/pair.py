"""`pair`: a builder and a read-only critic, which may be different agents."""

from doggedly.model.critics import PairConfig
from doggedly.workflows.primitives import Job
from doggedly.workflows.strategies.rounds import Critic, Progress, Rounds


async def run(state: Progress, job: Job[PairConfig]) -> None:
    await Rounds(state, job, Critic(agent=job.config.navigator, model=job.config.navigator_model)).run()
