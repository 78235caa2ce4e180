"""Works through a graph of goals: attempt, check, adopt, escalate, and ask a person when a goal is stuck."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from doggedly.core import prompts
from doggedly.core.checks import ratchet
from doggedly.core.goals.attempts import GoalProgress, blockage, parts_of
from doggedly.core.goals.graph import Graph
from doggedly.core.goals.validate import FINAL_GOAL
from doggedly.model.errors import CannotStartSession, RunFailed
from doggedly.model.task.goals import Goal
from doggedly.model.task.strategies import SingleConfig
from doggedly.workflows.primitives import (
    AgentFailed,
    Branches,
    Job,
    Spinning,
    Unanswered,
    Workspace,
    ask,
    checkpoint,
    mark_goal,
    note_setback,
    place,
    show_goals,
    work,
)
from doggedly.workflows.strategies.shared.attempt import apply_reply, merge_if_gates_pass, squashes
from doggedly.workflows.strategies.shared.planner import plan


class GraphProgress(BaseModel):
    added: list[Goal] = []
    """The goals that planners wrote."""
    split: dict[str, int] = {}
    """The goals that were split, each with the rungs that it had climbed."""
    done: list[str] = []
    begun: dict[str, GoalProgress] = {}


class GoalLoop:
    def __init__(self, state: GraphProgress, job: Job[SingleConfig], given: Sequence[Goal]) -> None:
        self.state, self.job, self.given = state, job, given
        self.done = set(state.done)
        self.given_up: dict[str, RunFailed] = {}
        self.starved = False
        """No session can start, as when the budget is spent and nobody can raise it."""
        self._draw_graph()

    async def run(self, width: int = 1) -> None:
        """A goal that waits for a person, or that nobody can be asked about, holds up only what depends on it."""
        async with Branches() as branches:
            while True:
                self._start_what_is_ready(branches, width)
                if not branches.running:
                    break
                await branches.next()
        for error in self.given_up.values():
            for leaf in self.graph.leaves:
                if leaf not in self.done and leaf not in self.given_up and not self.starved:
                    mark_goal(leaf, "blocked")
            raise error

    def _draw_graph(self) -> None:
        self.graph = Graph([*self.given, *self.state.added])
        show_goals(self.graph.goals.values())

    def _start_what_is_ready(self, branches: Branches, width: int) -> None:
        stuck = [id for id, pursuit in self.state.begun.items() if pursuit.stuck]
        for id in stuck:
            if id not in branches.running and id not in self.given_up:
                branches.start(id, self._consult(self.graph.goals[id], self.state.begun[id]))
        free = 0 if self.starved else width - sum(id not in stuck for id in branches.running)
        for id in self.graph.ready(self.done):
            if free <= 0:
                break
            if id not in branches.running and id not in stuck and id not in self.given_up:
                pursuit = self.state.begun.setdefault(id, GoalProgress(rungs=self._rungs_above(id) or 0))
                branches.start(id, self._pursue(self.graph.goals[id], pursuit))
                free -= 1

    def _rungs_above(self, id: str) -> int | None:
        """None unless the goal is a part of one that was split."""
        return next((self.state.split[group] for group in self.graph.ancestors(id) if group in self.state.split), None)

    async def _pursue(self, goal: Goal, pursuit: GoalProgress) -> None:
        try:
            with self.job.workspace.fork().reserved() as lane:
                while not (pursuit.stuck or pursuit.replan or goal.id in self.done):
                    await self._try(goal, pursuit, lane.fork(pursuit.commit or self.job.workspace.commit))
            if pursuit.replan:
                await self._split(goal, pursuit)
        except Unanswered as error:  # The work that other goals have paid for is still checked and adopted.
            self.given_up[goal.id] = error
            self.starved |= isinstance(error, CannotStartSession)
            mark_goal(goal.id, "pending" if isinstance(error, CannotStartSession) else "failed")

    async def _try(self, goal: Goal, pursuit: GoalProgress, workspace: Workspace) -> None:
        config, attempt = self.job.config, pursuit.attempts + pursuit.needs_work
        allowed = goal.max_attempts or config.max_attempts_per_goal
        for id in reversed(self.graph.ancestors(goal.id)):
            mark_goal(id, "in_progress")
        mark_goal(goal.id, "in_progress", attempt)
        works, workspace.report = pursuit.needs_work, pursuit.report if pursuit.commit else None
        error = await self._attempt(goal, pursuit, workspace, attempt) if works else None
        pursuit.report = workspace.report
        setback = (blockage(workspace.report) if works else None) or await merge_if_gates_pass(
            self.job,
            workspace,
            goal,
            finishes=lambda: ([self.graph.goals[id] for id in self._finished_by(goal)], self._is_last()),
            error=error,
            waive=pursuit.waived,
            squash=squashes(config) and not pursuit.given,
            must_change=not pursuit.given and goal.id != FINAL_GOAL,
            advice=pursuit.advice,
            decisive=attempt >= allowed,
        )
        if setback is None:
            for id in self._finished_by(goal):
                mark_goal(id, "done")
            self.done.add(goal.id)
            self.state.done.append(goal.id)
            del self.state.begun[goal.id]
        else:
            setback.on_spin = "switch_strategy" if isinstance(error, Spinning) else None
            note_setback(goal.id, attempt, workspace.commit, setback)
            pursuit.attempts = attempt
            may_split = self._rungs_above(goal.id) is None
            pursuit.set_back(setback, workspace.commit, allowed, config.escalation, may_split=may_split)
        await checkpoint(self.state)
        if setback and setback.fatal:
            mark_goal(goal.id, "failed")
            raise RunFailed(f"{setback.reason} on {goal.id}, and its on_fail is abort")

    async def _attempt(
        self, goal: Goal, pursuit: GoalProgress, workspace: Workspace, attempt: int
    ) -> AgentFailed | None:
        """Returns the agent's own failure, if any: only the checks can say that it succeeded."""
        job, task, last = self.job, self.job.task, self.job.final and self._is_last()
        groups = [self.graph.goals[id] for id in self.graph.ancestors(goal.id)]
        due = ratchet.due(task.milestone_validators, sessions=0, last=last) + ratchet.protection(task.protected_paths)
        validators, whole = [gate.validator for gate in due], len(self.graph.goals) == 1
        prompt = prompts.work(task.prompt, goal, groups, validators, pursuit, whole=whole, last=last)
        if pursuit.way is not None:
            rung = job.config.escalation[pursuit.way]
            job = replace(job, task=task.model_copy(update={"agent": rung.agent_for(task.agent)}))
            job = replace(job, inner=rung.strategy or job.inner)
        label = goal.title if attempt == 1 else f"{goal.title} (attempt {attempt})"
        key = f"{place()} {goal.id} {attempt}"
        try:
            await work(job, prompt, workspace=workspace, goal=goal.id, attempt=attempt, label=label, key=key)
        except AgentFailed as error:
            return error
        return None

    def _finished_by(self, goal: Goal) -> list[str]:
        return [goal.id, *self.graph.completes(goal.id, self.done)]

    def _is_last(self) -> bool:
        return len(self.done) == len(self.graph.leaves) - 1

    async def _consult(self, goal: Goal, pursuit: GoalProgress) -> None:
        question = prompts.stuck(goal, pursuit)
        if self.job.within:
            self.job.workspace.report = pursuit.report
            self.given_up[goal.id] = AgentFailed(question.partition("\n")[0])
            return
        try:
            reply = await ask(
                question,
                key=goal.id,
                choices=pursuit.choices,
                commit=pursuit.commit,
                goal=goal.id,
                trigger=pursuit.trigger,
            )
        except Unanswered as error:
            self.given_up[goal.id] = error
            mark_goal(goal.id, "failed")
            return
        if reply == "abort":
            mark_goal(goal.id, "failed")
            raise RunFailed(f"aborted at {goal.id}" + (f": {reply.text}" if reply.text else ""))
        apply_reply(pursuit, reply)
        await checkpoint(self.state)

    async def _split(self, goal: Goal, pursuit: GoalProgress) -> None:
        prompt = prompts.plan(self.job.task.prompt, (), goal=goal, pursuit=pursuit)
        name, label = f"{goal.id} split {pursuit.attempts}", f"Split {goal.title}"
        try:
            parts = await plan(self.job, prompt, name=name, label=label, goal=goal.id)
        except AgentFailed as error:
            pursuit.not_split(str(error), self.job.config.escalation)
        else:
            self.state.added += parts_of(goal.id, parts, taken=self.graph.goals)
            self.state.split[goal.id] = pursuit.rungs
            del self.state.begun[goal.id]
            self._draw_graph()
        await checkpoint(self.state)
