"""The goal loop: attempts each goal of a graph, retries and escalates it, and asks a person when it is stuck."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from doggedly.core import prompts
from doggedly.core.goals.attempts import GoalProgress, blockage, parts_of
from doggedly.core.goals.graph import Graph
from doggedly.core.goals.validate import FINAL_GOAL
from doggedly.core.text import counted
from doggedly.model.errors import CannotStartSession, RunFailed
from doggedly.model.task.goals import Goal
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import SingleConfig
from doggedly.workflows.primitives import (
    AgentFailed,
    Branches,
    Job,
    MergeQueue,
    Spinning,
    Unanswered,
    Workspace,
    checkpoint,
    log,
    mark_goal,
    place,
    rate_limits,
    reject_attempt,
    show_goals,
    warming_lanes,
)
from doggedly.workflows.strategies.shared.attempt import (
    attempt,
    consult,
    mark_unfinished,
    merge_if_gates_pass,
    squashes,
    work_prompt,
)
from doggedly.workflows.strategies.shared.planner import plan


class GraphProgress(BaseModel):
    added: list[Goal] = []
    """The goals that planners wrote."""
    split: dict[str, int] = {}
    """The goals that were split, each with the rungs that it had climbed."""
    done: list[str] = []
    begun: dict[str, GoalProgress] = {}


def goal_loop_config(task: Task) -> SingleConfig:
    """The settings for a goal that the runtime adds: the strategy's own, if it is a goal loop."""
    config = task.strategy.config
    return config if isinstance(config, SingleConfig) else SingleConfig()


class GoalLoop:
    def __init__(self, state: GraphProgress, job: Job[SingleConfig], given: Sequence[Goal]) -> None:
        self.state = state
        self.job = job
        self.given = given
        self.done = set(state.done)
        self.given_up: dict[str, RunFailed] = {}
        self._no_session_can_start = False
        """As when the budget is spent, and nobody can raise it."""
        self._queue: MergeQueue | None = None
        self._width, self._rate_limits = 1, 0
        self._rebuild_graph()

    async def run(self, width: int = 1) -> None:
        """A goal that waits for a person, or that nobody can be asked about, holds up only what depends on it."""
        self._queue = MergeQueue.of(self.job.workspace) if width > 1 else None
        self._width = width
        lanes = 0 if self.job.within else min(width, len(self.graph.leaves) - len(self.done))
        async with warming_lanes(lanes) if lanes else nullcontext(), Branches() as branches:
            try:
                while True:
                    self._start_what_is_ready(branches, self._next_width(width))
                    if not branches.running:
                        break
                    await branches.next()
            finally:
                if self._queue:
                    await self._queue.close()
        for error in self.given_up.values():
            for leaf in self.graph.leaves:
                if leaf not in self.done and leaf not in self.given_up and not self._no_session_can_start:
                    mark_goal(leaf, "blocked")
            raise error

    def _next_width(self, most: int) -> int:
        """A rate limit halves the width, and each goal that ends with no new one adds one again."""
        if most > 1 and (count := rate_limits()) > self._rate_limits:
            self._rate_limits, self._width = count, max(1, self._width // 2)
            log(f"After a rate limit, {counted(self._width, 'goal')} may be worked on at once.")
        else:
            self._width = min(most, self._width + 1)
        return self._width

    def _rebuild_graph(self) -> None:
        self.graph = Graph([*self.given, *self.state.added])
        show_goals(self.graph.goals.values())

    def _start_what_is_ready(self, branches: Branches, width: int) -> None:
        stuck = [id for id, progress in self.state.begun.items() if progress.stuck]
        for id in stuck:
            if id not in branches.running and id not in self.given_up:
                branches.start(id, self._consult(self.graph.goals[id], self.state.begun[id]))
        free = 0 if self._no_session_can_start else width - sum(id not in stuck for id in branches.running)
        for id in self.graph.ready(self.done):
            if free <= 0:
                break
            if id not in branches.running and id not in stuck and id not in self.given_up:
                progress = self.state.begun.setdefault(id, GoalProgress(rungs=self._rungs_above(id) or 0))
                branches.start(id, self._work_on(self.graph.goals[id], progress))
                free -= 1

    def _rungs_above(self, id: str) -> int | None:
        """None unless the goal is a part of one that was split."""
        return next((self.state.split[group] for group in self.graph.ancestors(id) if group in self.state.split), None)

    async def _work_on(self, goal: Goal, progress: GoalProgress) -> None:
        try:
            with self.job.workspace.fork().reserved() as lane:
                while not (progress.stuck or progress.replan or goal.id in self.done):
                    await self._try(goal, progress, lane.fork(progress.commit or self.job.workspace.commit))
            if progress.replan:
                await self._split(goal, progress)
        except Unanswered as error:  # The work that other goals have paid for is still checked and adopted.
            self.given_up[goal.id] = error
            self._no_session_can_start |= isinstance(error, CannotStartSession)
            mark_unfinished(goal, error)

    async def _try(self, goal: Goal, progress: GoalProgress, workspace: Workspace) -> None:
        config, works = self.job.config, progress.needs_work
        number = progress.attempts + 1 if works else progress.attempts
        allowed = goal.max_attempts or config.max_attempts_per_goal
        for id in reversed(self.graph.ancestors(goal.id)):
            mark_goal(id, "in_progress")
        mark_goal(goal.id, "in_progress", number)
        workspace.report = progress.report if progress.commit else None
        with self._queue.expecting() if self._queue and works else nullcontext():
            error = await self._attempt(goal, progress, workspace, number) if works else None
        progress.report = workspace.report
        rejection = (blockage(workspace.report) if works else None) or await merge_if_gates_pass(
            self.job,
            workspace,
            goal,
            finishes=partial(self._finishes, goal),
            queue=self._queue,
            error=error,
            waive=progress.waived,
            squash=squashes(config) and not progress.given,
            must_change=not progress.given and goal.id != FINAL_GOAL,
            advice=progress.advice,
            decisive=number >= allowed,
        )
        if rejection is None:
            for id in (goal.id, *self.graph.completes(goal.id, self.done)):
                mark_goal(id, "done")
            self.done.add(goal.id)
            self.state.done.append(goal.id)
            del self.state.begun[goal.id]
        else:
            rejection.on_spin = "switch_strategy" if isinstance(error, Spinning) else None
            rejection = reject_attempt(goal.id, number, workspace.commit, rejection)
            progress.attempts = number
            may_split = self._rungs_above(goal.id) is None
            progress.set_back(rejection, workspace.commit, allowed, config.escalation, may_split=may_split)
        await checkpoint(self.state, failing=bool(rejection and rejection.fatal))
        if rejection and rejection.fatal:
            mark_goal(goal.id, "failed")
            raise RunFailed(f"{rejection.reason} on {goal.id}, and its on_fail is abort")

    async def _attempt(
        self, goal: Goal, progress: GoalProgress, workspace: Workspace, number: int
    ) -> AgentFailed | None:
        job, task, last = self.job, self.job.task, self.job.final and self._is_last()
        groups = [self.graph.goals[id] for id in self.graph.ancestors(goal.id)]
        prompt = work_prompt(
            task, task.prompt, goal, progress, groups=groups, whole=len(self.graph.goals) == 1, last=last
        )
        if progress.way is not None:
            rung = job.config.escalation[progress.way]
            job = replace(job, task=task.model_copy(update={"agent": rung.agent_for(task.agent)}))
            job = replace(job, inner=rung.strategy or job.inner)
        label = goal.title if number == 1 else f"{goal.title} (attempt {number})"
        key = f"{place()} {goal.id} {number}"
        return await attempt(job, prompt, workspace, goal, number, label=label, key=key)

    def _finishes(self, goal: Goal, ahead: Collection[str]) -> tuple[list[Goal], bool]:
        """The queue adopts a goal's work a moment before that goal is marked as done."""
        done = self.done.union(ahead, self._queue.adopted) if self._queue else self.done
        finished = [goal.id, *self.graph.completes(goal.id, done)]
        return [self.graph.goals[id] for id in finished], self.job.final and len(done) == len(self.graph.leaves) - 1

    def _is_last(self) -> bool:
        return len(self.done) == len(self.graph.leaves) - 1

    async def _consult(self, goal: Goal, progress: GoalProgress) -> None:
        try:
            await consult(self.job, goal, progress, progress.choices)
        except (AgentFailed, Unanswered) as error:
            self.given_up[goal.id] = error
            mark_unfinished(goal, error)
            return
        except RunFailed as error:
            mark_unfinished(goal, error)
            raise
        await checkpoint(self.state)

    async def _split(self, goal: Goal, progress: GoalProgress) -> None:
        prompt = prompts.plan(self.job.task.prompt, (), goal=goal, progress=progress)
        name, label = f"{goal.id} split {progress.attempts}", f"Split {goal.title}"
        try:
            parts = await plan(self.job, prompt, name=name, label=label, goal=goal.id)
        except AgentFailed as error:
            progress.not_split(str(error), self.job.config.escalation)
        else:
            self.state.added += parts_of(goal.id, parts, taken=self.graph.goals)
            self.state.split[goal.id] = progress.rungs
            del self.state.begun[goal.id]
            self._rebuild_graph()
        await checkpoint(self.state)
