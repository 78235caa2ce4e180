"""The primitives by which one strategy runs another: `follow` and `work`."""

import inspect
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from doggedly.core.text import headline
from doggedly.model.task.goals import MAX_ID_LENGTH, Goal
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import Strategy
from doggedly.workflows.primitives.agents import agent_with_report
from doggedly.workflows.primitives.checkpoints import inner_step, restored
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.runtime.kernel import current

C = TypeVar("C", covariant=True)

TASK_GOAL = "g.task"
"""The id of the one goal of a strategy that has no plan."""


@dataclass(frozen=True)
class Job(Generic[C]):
    """What a strategy is called with, besides its state."""

    task: Task
    config: C
    workspace: Workspace
    inner: Strategy | None = None
    """Does the steps that are given to `work`."""
    final: bool = True
    """Whether what this strategy leaves is the run's result, so that its last work needs every gate."""
    within: str | None = None
    """The goal that this strategy is an inner step of. Its own goals are then not shown, and it asks about none."""
    prefix: str = ""
    """Keeps its goals apart from those of earlier stages."""

    def goal_id(self, name: str) -> str:
        return f"g.{self.prefix}{name.removeprefix('g.')}"[:MAX_ID_LENGTH] if self.prefix else name

    def task_goal(self) -> Goal:
        """The whole task as one goal."""
        return Goal(id=self.goal_id(TASK_GOAL), name=self.task.name or headline(self.task.prompt))


async def follow(strategy: Strategy, job: Job[Any], name: str) -> None:
    """Runs a strategy on the job's task and workspace, from its last checkpoint under `name`."""
    prompt = "\n\n".join(filter(None, [job.task.prompt, strategy.prompt]))
    task = job.task.model_copy(update={"prompt": prompt, "agent": strategy.agent or job.task.agent})
    run = current().strategy_of(strategy)
    # A strategy's first parameter is its state.
    state_type = next(iter(inspect.get_annotations(run, eval_str=True).values()))
    with restored(name, state_type, job.workspace, task.agent, shown=job.within is None) as state:
        await run(state, replace(job, task=task, config=strategy.config, inner=strategy.inner or job.inner))


async def work(
    job: Job[Any],
    prompt: str,
    *,
    workspace: Workspace,
    key: str,
    label: str,
    goal: str,
    attempt: int = 1,
    timeout: float | None = None,
) -> None:
    """One working step in `workspace`: a session with the handoff notes, or a whole run of the job's inner strategy.

    `key` must be unique in the run. `timeout` bounds each session. Raises `AgentFailed`, and keeps the edits even so.
    """
    if job.inner is None:
        goal = job.within if job.within and goal == TASK_GOAL else goal
        await agent_with_report(
            prompt,
            agent=job.task.agent,
            workspace=workspace,
            goal=goal,
            attempt=attempt,
            handoff=True,
            label=label,
            key=key,
            timeout=timeout,
        )
        return
    task = job.task.model_copy(update={"prompt": prompt, "name": label, "goals": None})
    name = key.rpartition("/")[2]
    with inner_step(name, timeout):
        await follow(job.inner, Job(task, None, workspace, final=False, within=goal), name)
