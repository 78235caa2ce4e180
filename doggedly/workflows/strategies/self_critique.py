"""`self_critique`: a builder whose critic is a command, the task's judge, or its own agent."""

from doggedly.model.critics import SelfCritiqueConfig
from doggedly.workflows.primitives import Job
from doggedly.workflows.strategies.rounds import Critic, Progress, Rounds


async def run(state: Progress, job: Job[SelfCritiqueConfig]) -> None:
    config = job.config
    critic = Critic(command=config.critic_command, is_judge=config.critic_type == "llm", model=config.critic_model)
    await Rounds(state, job, critic, notes=config.write_progress).run()
