"""The course of a task: prepare, follow the strategy, and end on the final gates."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from temporalio import workflow

from doggedly.model.errors import InputError
from doggedly.model.events import Notice, RunPrepared
from doggedly.model.goals import Goal
from doggedly.model.requests import PinRequest, SetUpRequest, Site
from doggedly.model.run import Origin
from doggedly.model.strategies import SingleConfig
from doggedly.rules.goal_check import FINAL_GOAL
from doggedly.rules.pursuit import Pursuit, setback_of
from doggedly.workflows.board import mark_goal
from doggedly.workflows.checks import review, take_baseline, vet
from doggedly.workflows.flow import checkpoint, restored
from doggedly.workflows.kernel import Kernel
from doggedly.workflows.orders import set_limits
from doggedly.workflows.primitives import Job, Workspace
from doggedly.workflows.strategies import sequential, single
from doggedly.workflows.strategies.goal_loop import GoalLoop, Progress

STRATEGIES: dict[str, Callable[[Any, Job[Any]], Awaitable[None]]] = {"single": single.run, "sequential": sequential.run}

_REPAIR = Goal(id=FINAL_GOAL, name="Pass the final checks", description="The work is done, but it fails a final check.")


def begin(kernel: Kernel) -> None:
    """Starts a run, or takes one up that had ended, even without saving its last state."""
    saved = kernel.saved
    saved.open_questions, saved.early_answers, kernel.carried_questions = [], [], []
    set_limits(kernel, kernel.launch.limits)
    for goal, (status, _) in saved.goals.items():
        if status in ("failed", "blocked", "in_progress"):
            mark_goal(goal, "pending")
    if kernel.launch.yolo:
        kernel.emit(Notice(at=workflow.now(), level="warning", text="--yolo lifts the permission policy."))


async def prepare(kernel: Kernel) -> None:
    """Does all that can fail for reasons of set-up, before anything is spent."""
    task, saved, mock = kernel.task, kernel.saved, kernel.launch.mock
    if saved.origin is None:
        if task.workspace.repo is None:
            raise InputError("the task needs workspace.repo: the absolute path of the repository to work on.")
        request = PinRequest(workspace=task.workspace, dirty=kernel.launch.dirty)
        saved.origin = await kernel.call("pin", request, Origin, "pin the base commit")
        saved.head = saved.origin.base
        kernel.emit(RunPrepared(at=workflow.now(), origin=saved.origin))
        for notice in saved.origin.notices:
            kernel.emit(Notice(at=workflow.now(), level="warning", text=notice))
    take_place(kernel)
    if saved.green is None:
        with kernel.lane() as lane:
            agents = [] if mock else [task.agent, *filter(None, [task.judge])]
            set_up = SetUpRequest(site=kernel.site, lane=lane, commit=saved.head, agents=agents)
            await kernel.call("set_up", set_up, type(None), "set up a lane")
        await take_baseline()
        kernel.recorder.save(saved)


def take_place(kernel: Kernel) -> None:
    """Gives the kernel its workspace and its site, once the base is pinned."""
    task, saved, mock = kernel.task, kernel.saved, kernel.launch.mock
    assert saved.origin
    kernel.root, kernel.vet = Workspace(saved.head), vet
    kernel.site = Site(
        origin=saved.origin.model_copy(update={"notices": []}),
        workspace=task.workspace,
        environment=task.environment.model_copy(update={"setup_commands": []}) if mock else task.environment,
        handoff_files=task.handoff_files,
    )


async def follow(kernel: Kernel) -> None:
    """Runs the strategy. Whatever it leaves must pass the final gates, or is repaired until it does."""
    task = kernel.task
    with restored("final", Progress) as repair:
        repairing = bool(repair.begun or repair.added or repair.done)
    if not repairing:
        run = STRATEGIES[task.strategy.kind]
        state_type = next(iter(inspect.get_annotations(run, eval_str=True).values()))
        with restored(task.strategy.kind, state_type) as state:
            await run(state, Job(task, task.strategy.config, kernel.root))
    if kernel.saved.proof and kernel.saved.proof.commit == kernel.root.commit:
        return
    with restored("final", Progress) as repair:
        if not repairing:
            if (setback := setback_of(await review(kernel.root, last=True), None)) is None:
                return
            repair.begun[_REPAIR.id] = Pursuit(commit=kernel.root.commit, setback=setback, stuck=setback.needs_person)
            await checkpoint(repair)
        await GoalLoop(repair, Job(task, SingleConfig(), kernel.root), [_REPAIR]).run()
