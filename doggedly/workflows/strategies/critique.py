"""`pair` and `self_critique`: rounds in which a builder works and a critic reads, before the gates do."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from doggedly.core import prompts
from doggedly.core.goals import critique
from doggedly.core.goals.attempts import GoalProgress, Rejection, blockage, rejection_of
from doggedly.core.text import headline
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import RunFailed
from doggedly.model.payloads.requests import Evidence
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.strategy_configs import Critique, PairConfig, RoundsConfig, SelfCritiqueConfig
from doggedly.workflows.primitives import (
    AgentFailed,
    AgentOptions,
    Job,
    Workspace,
    agent,
    ask,
    check,
    checkpoint,
    judge,
    log,
    mark_goal,
    note_progress,
    note_setback,
    place,
    review,
    show_goals,
    work,
)
from doggedly.workflows.strategies.shared.attempt import apply_reply, merge_if_gates_pass, squashes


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
    """The pursuit's commit waits for the critic."""
    error: str | None = None
    """The builder's own failure, in this round."""
    done: bool = False


class Rounds:
    def __init__(self, state: RoundsProgress, job: Job[RoundsConfig], critic: Critic, *, notes: bool = False) -> None:
        self.state, self.pursuit, self.job, self.critic, self.notes = state, state.pursuit, job, critic, notes
        self.goal = Goal(id=job.goal_id("g.task"), name=job.task.name or headline(job.task.prompt))

    async def run(self) -> None:
        show_goals([self.goal])
        try:
            with self.job.workspace.fork().reserved() as lane:
                while not self.state.done:
                    number = self.pursuit.attempts + (self.pursuit.needs_work and not self.pursuit.stuck)
                    mark_goal(self.goal.id, "in_progress", number)
                    workspace = lane.fork(self.pursuit.commit)
                    workspace.report = self.pursuit.report
                    if self.pursuit.stuck:
                        await self._consult()
                    elif self.pursuit.needs_work and not self.state.built:
                        await self._build(workspace, number)
                    else:
                        await self._settle(workspace, number)
                    await checkpoint(self.state)
        except RunFailed:
            mark_goal(self.goal.id, "failed")
            raise
        mark_goal(self.goal.id, "done")

    async def _build(self, workspace: Workspace, number: int) -> None:
        job, goal = self.job, self.goal
        prompt = critique.builder_prompt(job.task, goal, self.pursuit, self.critic.command, last=job.final)
        label, key = f"{goal.title} (round {number})", f"{place()} build {number}"
        self.state.error = None
        try:
            await work(job, prompt, workspace=workspace, goal=goal.id, attempt=number, label=label, key=key)
        except AgentFailed as error:
            self.state.error = str(error)
        self.pursuit.commit, self.pursuit.report, self.state.built = workspace.commit, workspace.report, True

    async def _settle(self, workspace: Workspace, number: int) -> None:
        """Ends a round. After a critic that broke, the next one has only the critic try again."""
        state, pursuit, goal, broke = self.state, self.pursuit, self.goal, False
        try:
            setback = (
                await self._objection(workspace, number) if pursuit.waived is None and not pursuit.recheck else None
            )
        except AgentFailed as failure:
            setback, broke = Rejection(reason=f"the critic gave no verdict: {headline(str(failure), 200)}"), True
        if setback is None:
            error = AgentFailed(state.error) if state.error and pursuit.waived is None else None
            setback = await merge_if_gates_pass(
                self.job,
                workspace,
                goal,
                finishes=lambda: ([goal], True),
                error=error,
                waive=pursuit.waived,
                squash=squashes(self.job.config),
                must_change=True,
            )
        (note_progress if self.notes else log)(critique.round_line(number, setback))
        if setback is None:
            state.done = True
            return
        setback.unchanged = workspace.commit == self.job.workspace.commit
        note_setback(goal.id, number, workspace.commit, setback)
        pursuit.attempts = number
        pursuit.set_back(setback, workspace.commit, self.job.config.max_rounds, may_split=False)
        state.built = broke and not pursuit.stuck
        if setback.fatal:
            await checkpoint(state)
            raise RunFailed(f"{setback.reason} on {goal.id}, and its on_fail is abort")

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
            return found.model_copy(update={"gate": critique.CRITIC, "score": None, "stdout": ""})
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
        prompt = critique.critic_prompt(job.task.prompt, self.pursuit, threshold)
        session = (
            judge(prompt, schema=Critique, **options) if critic.is_judge else agent(prompt, schema=Critique, **options)
        )
        return critique.verdict_from(await session, workspace.commit, threshold)

    async def _consult(self) -> None:
        goal, pursuit = self.goal, self.pursuit
        question = prompts.stuck(goal, pursuit)
        if self.job.within:
            raise AgentFailed(question.partition("\n")[0])
        choices = [choice for choice in pursuit.choices if choice != "re_decompose"]
        reply = await ask(
            question, key=goal.id, choices=choices, commit=pursuit.commit, goal=goal.id, trigger=pursuit.trigger
        )
        if reply == "abort":
            raise RunFailed(f"aborted at {goal.id}" + (f": {reply.text}" if reply.text else ""))
        apply_reply(pursuit, reply)


async def pair(state: RoundsProgress, job: Job[PairConfig]) -> None:
    await Rounds(state, job, Critic(agent=job.config.navigator, model=job.config.navigator_model)).run()


async def self_critique(state: RoundsProgress, job: Job[SelfCritiqueConfig]) -> None:
    config = job.config
    critic = Critic(command=config.critic_command, is_judge=config.critic_type == "llm", model=config.critic_model)
    await Rounds(state, job, critic, notes=config.write_progress).run()
