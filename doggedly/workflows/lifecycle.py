"""The course of a task: prepare, follow the strategy, and end on the final gates."""

import asyncio
from datetime import timedelta
from typing import cast

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, is_cancelled_exception

from doggedly.core.goals.attempts import GoalProgress, rejection_of
from doggedly.core.goals.validate import FINAL_GOAL
from doggedly.core.tasks.walk import check_commands, parts
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import InputError, RunFailed
from doggedly.model.events import Notice, RunPrepared
from doggedly.model.payloads.requests import Delivery, LaneConfig, PinRequest, SetUpRequest, SetUpResult
from doggedly.model.payloads.run import Origin
from doggedly.model.task.environment import Environment
from doggedly.model.task.goals import Goal
from doggedly.model.task.strategies import SingleConfig, Strategy
from doggedly.workflows import forks
from doggedly.workflows.conclusion import conclude
from doggedly.workflows.primitives import Job, Workspace, jobs
from doggedly.workflows.primitives.checkpoints import checkpoint, restored
from doggedly.workflows.primitives.checks import check_before_action, review, take_baseline
from doggedly.workflows.primitives.conflicts import resolve
from doggedly.workflows.primitives.goals import mark_goal
from doggedly.workflows.runtime.kernel import HEARTBEAT_TIMEOUT, Kernel, demands_proof
from doggedly.workflows.signals import set_limits
from doggedly.workflows.strategies.registry import function_of
from doggedly.workflows.strategies.shared.goal_loop import GoalLoop, GraphProgress

_SET_UP_RESULT = cast(type[SetUpResult | None], SetUpResult | None)
"""Histories of the first release hold no result."""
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
        saved.origin = kernel.launch.origin or await kernel.call("pin", request, Origin, "pin the base commit")
        saved.head = saved.origin.base
        kernel.emit(RunPrepared(at=workflow.now(), origin=saved.origin))
        for notice in saved.origin.notices:
            kernel.emit(Notice(at=workflow.now(), level="warning", text=notice))
    if task.runs_on and not saved.origin.shared:
        raise InputError(
            "runs_on chooses among a cluster's workers. Set DOGGEDLY_HUB and TEMPORAL_ADDRESS, or drop it."
        )
    await forks.inherit(kernel)
    init_workspace(kernel)
    if saved.green is None:
        with kernel.lanes.take() as lane:
            agents = [] if mock else [spec for _, spec in parts(task, AgentSpec)]
            # On a cluster, no one host need have them all.
            for some in [[spec] for spec in agents] if saved.origin.shared and agents else [agents]:
                set_up = SetUpRequest(site=kernel.site, lane=lane, commit=saved.head, agents=some)
                if done := await kernel.call("set_up", set_up, _SET_UP_RESULT, "set up a lane"):
                    saved.setup_fallbacks = kernel.site.setup_fallbacks = done.fallbacks
        await take_baseline()
        kernel.recorder.save(saved)


def init_workspace(kernel: Kernel) -> None:
    """Gives the kernel its workspace and its site, once the base is pinned."""
    task, saved, mock = kernel.task, kernel.saved, kernel.launch.mock
    assert saved.origin
    kernel.root = Workspace(saved.head)
    kernel.vet, kernel.resolve, kernel.strategy_of = check_before_action, resolve, function_of
    kernel.site = LaneConfig(
        origin=saved.origin.model_copy(update={"notices": []}),
        workspace=task.workspace,
        environment=Environment(env=task.environment.env, setup_commands=[]) if mock else task.environment,
        handoff_files=task.handoff_files,
        checks=check_commands(task),
        setup_fallbacks=saved.setup_fallbacks,
    )


async def run_strategy(kernel: Kernel) -> None:
    if kernel.saved.conclusion is None:
        await _follow_strategy(kernel)
    if demands_proof():
        await conclude(kernel)


async def _follow_strategy(kernel: Kernel) -> None:
    """Runs the strategy. Whatever it leaves must pass the final gates, or is repaired until it does."""
    task = kernel.task
    with restored("final", GraphProgress) as repair:
        repairing = bool(repair.begun or repair.added or repair.done)
    if not repairing:
        await forks.join_parents(kernel)
        await jobs.follow(task.strategy, Job(task, None, kernel.root, prefix=kernel.saved.prefix), task.strategy.kind)
    if kernel.root.commit != kernel.saved.head and demands_proof():  # A script has moved it, and not the branch.
        kernel.root.rewind(kernel.saved.head)
    if kernel.saved.proof and kernel.saved.proof.commit == kernel.root.commit:
        return
    with restored("final", GraphProgress) as repair:
        if not repairing:
            if (setback := rejection_of(await review(kernel.root, last=True), None)) is None:
                return
            setback.needs_person &= "validator_paused" in task.hitl.triggers
            stuck = setback.needs_person or not _last_stage(task.strategy).repairs
            repair.begun[_REPAIR.id] = GoalProgress(commit=kernel.root.commit, setback=setback, stuck=stuck)
            await checkpoint(repair)
            if setback.fatal:
                raise RunFailed(f"{setback.reason} on the result, and its on_fail is abort")
        await GoalLoop(repair, Job(task, SingleConfig(), kernel.root), [_REPAIR]).run()


def _last_stage(strategy: Strategy) -> Strategy:
    return _last_stage(strategy.config.stages[-1]) if strategy.kind == "composite" else strategy


async def deliver_accepted_work(kernel: Kernel) -> None:
    """Moves the user's branch after each acceptance, beside the work and at most once in five seconds."""
    saved, delivered, warned = kernel.saved, "", ""
    while not kernel.launch.mock:
        await workflow.wait_condition(lambda: saved.green is not None and saved.head != delivered)  # noqa: B023
        assert saved.origin
        if saved.origin.shared:  # No worker of a cluster has the user's repository.
            return
        delivered = saved.head
        try:
            warning = await workflow.execute_activity(
                "deliver",
                Delivery(origin=kernel.site.origin, commit=delivered),
                summary=f"deliver {delivered[:10]}",
                start_to_close_timeout=timedelta(hours=1),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=RetryPolicy(maximum_attempts=3),
            )
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise asyncio.CancelledError from None
            warning = f"The branch could not be updated: {error.cause}"
        if warning and warning != warned:
            warned = warning
            kernel.emit(Notice(at=workflow.now(), level="warning", text=warning))
        await workflow.sleep(5)
