"""`pair` and `self_critique`: rounds in which a builder works and a critic reads, before the gates do."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from doggedly.core.goals import critique
from doggedly.core.goals.attempts import GoalProgress, Rejection, blockage, rejection_of
from doggedly.core.text import headline
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import RunFailed
from doggedly.model.payloads.requests import Evidence
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.strategy_configs import Critique, PairConfig, RoundsConfig, SelfCritiqueConfig
from doggedly.workflows.primitives import (
    AgentFailed,
    AgentOptions,
    Job,
    Workspace,
    agent,
    check,
    checkpoint,
    judge,
    log,
    mark_goal,
    note_progress,
    place,
    reject_attempt,
    review,
    show_goals,
)
from doggedly.workflows.strategies.shared.attempt import (
    attempt,
    consult,
    mark_unfinished,
    merge_if_gates_pass,
    squashes,
)


@dataclass(frozen=True)
class Critic:
    """A command, or else a read-only session of the task's judge or of an agent, by default the builder's."""

    command: str | None = None
    is_judge: bool = False
    agent: AgentSpec | None = None
    model: str | None = None


class RoundsProgress(BaseModel):
    pursuit: GoalProgress = Field(default_factory=GoalProgress)
    """Its attempts are the rounds."""
    built: bool = False
    """The builder's commit waits for the critic."""
    error: str | None = None
    """The builder's own failure, in this round."""
    done: bool = False


class Rounds:
    def __init__(self, state: RoundsProgress, job: Job[RoundsConfig], critic: Critic, *, notes: bool = False) -> None:
        self.state = state
        self.progress = state.pursuit
        self.job = job
        self.critic = critic
        self.notes = notes
        self.goal = job.task_goal()

    async def run(self) -> None:
        show_goals([self.goal])
        try:
            with self.job.workspace.fork().reserved() as lane:
                while not self.state.done:
                    is_new_round = self.progress.needs_work and not self.progress.stuck
                    number = self.progress.attempts + 1 if is_new_round else self.progress.attempts
                    mark_goal(self.goal.id, "in_progress", number)
                    workspace = lane.fork(self.progress.commit)
                    workspace.report = self.progress.report
                    if self.progress.stuck:
                        choices = [choice for choice in self.progress.choices if choice != "re_decompose"]
                        await consult(self.job, self.goal, self.progress, choices)
                    elif self.progress.needs_work and not self.state.built:
                        await self._build(workspace, number)
                    else:
                        await self._end_round(workspace, number)
                    await checkpoint(self.state)
        except RunFailed as error:
            mark_unfinished(self.goal, error)
            raise
        mark_goal(self.goal.id, "done")

    async def _build(self, workspace: Workspace, number: int) -> None:
        job, goal = self.job, self.goal
        prompt = critique.builder_prompt(job.task, goal, self.progress, self.critic.command, last=job.final)
        label, key = f"{goal.title} (round {number})", f"{place()} build {number}"
        error = await attempt(job, prompt, workspace, goal, number, label=label, key=key)
        self.state.error = str(error) if error else None
        self.state.built = True
        self.progress.commit = workspace.commit
        self.progress.report = workspace.report

    async def _end_round(self, workspace: Workspace, number: int) -> None:
        """After a critic that gave no verdict, the next round has only the critic try again."""
        state, progress, goal = self.state, self.progress, self.goal
        critic_failed = False
        try:
            rejection = (
                await self._objection(workspace, number) if progress.waived is None and not progress.recheck else None
            )
        except AgentFailed as failure:
            rejection = Rejection(reason=f"the critic gave no verdict: {headline(str(failure), 200)}")
            critic_failed = True
        if rejection is None:
            error = AgentFailed(state.error) if state.error and progress.waived is None else None
            rejection = await merge_if_gates_pass(
                self.job,
                workspace,
                goal,
                finishes=lambda _: ([goal], self.job.final),
                error=error,
                waive=progress.waived,
                squash=squashes(self.job.config),
                must_change=True,
            )
        (note_progress if self.notes else log)(critique.round_line(number, rejection))
        if rejection is None:
            state.done = True
            return
        rejection.unchanged = workspace.commit == self.job.workspace.commit
        rejection = reject_attempt(goal.id, number, workspace.commit, rejection)
        progress.attempts = number
        progress.set_back(rejection, workspace.commit, self.job.config.max_rounds, may_split=False)
        state.built = critic_failed and not progress.stuck
        if rejection.fatal:
            await checkpoint(state, failing=True)
            raise RunFailed(f"{rejection.reason} on {goal.id}, and its on_fail is abort")

    async def _objection(self, workspace: Workspace, number: int) -> Rejection | None:
        if blocked := blockage(workspace.report):
            return blocked
        verdict = await self._verdict(workspace, number)
        if verdict.passed:
            return None
        return critique.rejection(verdict, rejection_of(await review(workspace, [self.goal]), None))

    async def _verdict(self, workspace: Workspace, number: int) -> Verdict:
        job, critic, threshold = self.job, self.critic, self.job.config.accept_threshold
        if critic.command:
            found = await check(critic.command, workspace=workspace)
            return Verdict(**dict(found) | {"gate": critique.CRITIC, "score": None, "stdout": ""})
        options: AgentOptions = {
            "access": "read",
            "model": critic.model,
            "workspace": workspace,
            "evidence": Evidence(diff_from=job.workspace.commit),
            "goal": job.within or self.goal.id,
            "attempt": number,
            "label": f"Critique (round {number})",
            "key": f"{place()} critique {number}",
        }
        if not critic.is_judge:
            options |= {"role": "critic", "agent": critic.agent or job.task.agent}
        prompt = critique.critic_prompt(job.task.prompt, self.progress, threshold)
        session = (
            judge(prompt, schema=Critique, **options) if critic.is_judge else agent(prompt, schema=Critique, **options)
        )
        return critique.verdict_from(await session, workspace.commit, threshold)


async def pair(state: RoundsProgress, job: Job[PairConfig]) -> None:
    await Rounds(state, job, Critic(agent=job.config.navigator, model=job.config.navigator_model)).run()


async def self_critique(state: RoundsProgress, job: Job[SelfCritiqueConfig]) -> None:
    config = job.config
    critic = Critic(command=config.critic_command, is_judge=config.critic_type == "llm", model=config.critic_model)
    await Rounds(state, job, critic, notes=config.write_progress).run()
