"""Works through a graph of goals: attempt, check, adopt, and ask a person when a goal is stuck."""

from collections.abc import Sequence

from pydantic import BaseModel

from doggedly.model.errors import RunFailed
from doggedly.model.goals import Goal
from doggedly.model.strategies import SingleConfig
from doggedly.rules import prompts, ratchet
from doggedly.rules.goals import Graph
from doggedly.rules.pursuit import GATE_CHOICES, Pursuit, Setback, parts_of, setback_of
from doggedly.workflows.primitives import (
    AgentFailed,
    Branches,
    Job,
    Spinning,
    Unanswered,
    Workspace,
    agent,
    ask,
    checkpoint,
    mark_goal,
    note_setback,
    place,
    review,
    show_goals,
)
from doggedly.workflows.strategies.planning import plan


class Progress(BaseModel):
    added: list[Goal] = []
    """The goals that planners wrote."""
    split: list[str] = []
    """The goals that they were written for."""
    done: list[str] = []
    begun: dict[str, Pursuit] = {}


class GoalLoop:
    def __init__(self, state: Progress, job: Job[SingleConfig], given: Sequence[Goal]) -> None:
        self.state, self.job, self.given = state, job, given
        self.done = set(state.done)
        self.given_up: dict[str, Unanswered] = {}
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
                if leaf not in self.done and leaf not in self.given_up:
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
        free = width - sum(id not in stuck for id in branches.running)
        for id in self.graph.ready(self.done):
            if free <= 0:
                break
            if id not in branches.running and id not in stuck:
                branches.start(id, self._pursue(self.graph.goals[id], self.state.begun.setdefault(id, Pursuit())))
                free -= 1

    async def _pursue(self, goal: Goal, pursuit: Pursuit) -> None:
        work = Workspace(pursuit.commit or "")
        while not pursuit.stuck:
            if pursuit.replan:
                await self._split(goal, pursuit)
                return
            work = work if pursuit.commit else self.job.workspace.fork()
            approved = pursuit.waived is not None
            attempt = pursuit.attempts + (not approved)
            for id in reversed(self.graph.ancestors(goal.id)):
                mark_goal(id, "in_progress")
            mark_goal(goal.id, "in_progress", attempt)
            error = None if approved else await self._attempt(goal, pursuit, work, attempt)
            setback = await self._offer(goal, pursuit, work, error)
            if setback is None:
                await self._finish(goal)
                return
            note_setback(goal.id, attempt, work.commit, setback)
            pursuit.attempts = attempt
            allowed = goal.max_attempts or self.job.config.max_attempts_per_goal
            pursuit.set_back(setback, work.commit, allowed, may_split=goal.parent_id not in self.state.split)
            await checkpoint(self.state)
            if setback.fatal:
                mark_goal(goal.id, "failed")
                raise RunFailed(f"{setback.reason} on {goal.id}, and its on_fail is abort")

    async def _attempt(self, goal: Goal, pursuit: Pursuit, work: Workspace, attempt: int) -> AgentFailed | None:
        """One working session. Returns the agent's own failure, if any: only the checks can say that it succeeded."""
        groups = [self.graph.goals[id] for id in self.graph.ancestors(goal.id)]
        due = ratchet.due(self.job.task.milestone_validators, sessions=0, last=self._is_last())
        due += ratchet.protection(self.job.task.protected_paths)
        prompt = prompts.work(
            self.job.task.prompt,
            goal,
            groups,
            [gate.validator for gate in due],
            pursuit,
            whole=len(self.graph.goals) == 1,
            last=self._is_last(),
        )
        label = goal.title if attempt == 1 else f"{goal.title} (attempt {attempt})"
        key = f"{place()} {goal.id} {attempt}"
        try:
            await agent(prompt, workspace=work, goal=goal.id, attempt=attempt, handoff=True, label=label, key=key)
        except AgentFailed as error:
            return error
        return None

    async def _offer(self, goal: Goal, pursuit: Pursuit, work: Workspace, error: AgentFailed | None) -> Setback | None:
        setback = None

        async def acceptable(merged: Workspace) -> bool:
            nonlocal setback
            finished = [self.graph.goals[id] for id in (goal.id, *self.graph.completes(goal.id, self.done))]
            ruling = await review(merged, finished, last=self._is_last(), waive=pursuit.waived)
            setback = setback_of(ruling, None if error is None else str(error))
            if setback and isinstance(error, Spinning):
                setback.on_spin = "switch_strategy"
            return setback is None

        squash = not self.job.config.git_commit_each_session
        await self.job.workspace.adopt(work, check=acceptable, message=goal.title, squash=squash, goal=goal.id)
        return setback

    def _is_last(self) -> bool:
        return len(self.done) == len(self.graph.leaves) - 1

    async def _finish(self, goal: Goal) -> None:
        for id in (goal.id, *self.graph.completes(goal.id, self.done)):
            mark_goal(id, "done")
        self.done.add(goal.id)
        self.state.done.append(goal.id)
        del self.state.begun[goal.id]
        await checkpoint(self.state)

    async def _consult(self, goal: Goal, pursuit: Pursuit) -> None:
        question, trigger = prompts.stuck(goal, pursuit), pursuit.trigger
        try:
            reply = await ask(
                question, key=goal.id, choices=GATE_CHOICES, commit=pursuit.commit, goal=goal.id, trigger=trigger
            )
        except Unanswered as error:
            self.given_up[goal.id] = error
            mark_goal(goal.id, "failed")
            return
        if reply == "abort":
            mark_goal(goal.id, "failed")
            raise RunFailed(f"aborted at {goal.id}" + (f": {reply.text}" if reply.text else ""))
        pursuit.decide(reply, reply.text)
        await checkpoint(self.state)

    async def _split(self, goal: Goal, pursuit: Pursuit) -> None:
        prompt = prompts.plan(self.job.task.prompt, (), goal=goal, pursuit=pursuit)
        parts = await plan(
            self.job, prompt, key=f"{place()} {goal.id} split", label=f"Split {goal.title}", goal=goal.id
        )
        self.state.added += parts_of(goal.id, parts, taken=self.graph.goals)
        self.state.split.append(goal.id)
        del self.state.begun[goal.id]
        self._draw_graph()
        await checkpoint(self.state)
