"""A run's life cycle: pin the base, set up, take the baseline, run the strategy, and pass the final gates."""

from temporalio import workflow

from doggedly.core.goals.attempts import GoalProgress, rejection_of
from doggedly.core.goals.validate import FINAL_GOAL
from doggedly.core.tasks.walk import parts
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import InputError, RunFailed
from doggedly.model.events import RunFollowedUp, RunPrepared
from doggedly.model.payloads.activities import PIN, SET_UP
from doggedly.model.payloads.requests import PinRequest, SetUpRequest
from doggedly.model.task.goals import Goal
from doggedly.model.task.strategies import SingleConfig, Strategy
from doggedly.workflows import forks
from doggedly.workflows.final_review import conclude
from doggedly.workflows.primitives import Job, Workspace, checkpoint, follow, restored, review
from doggedly.workflows.primitives.checks import take_baseline
from doggedly.workflows.runtime import patches
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.strategies.shared.goal_loop import GoalLoop, GraphProgress

_REPAIR = Goal(id=FINAL_GOAL, name="Pass the final checks", description="The work is done, but it fails a final check.")


def begin(kernel: Kernel) -> None:
    """Starts a run, or resumes one that had ended, even without saving its last state."""
    kernel.questions.drop_all()
    kernel.halts.set_limits(kernel.options.limits)
    if (asked := kernel.start.follow_up) and not asked.announced:
        head, now = kernel.acceptance.head, workflow.now()
        kernel.events.emit(
            RunFollowedUp(at=now, kind=asked.kind, text=asked.text, commit=head, feedback=asked.feedback)
        )
        kernel.goals.skip_unfinished()
        kernel.start.note_follow_up_announced()
        kernel.events.save_state()
    kernel.goals.reopen_unfinished()
    if kernel.options.failure:
        raise RunFailed(kernel.options.failure)
    if kernel.options.yolo:
        kernel.events.log("--yolo lifts the permission policy.", "warning")


async def prepare(kernel: Kernel) -> None:
    """Does all that can fail for reasons of set-up, before anything is spent."""
    if not kernel.start.is_pinned:
        await _pin_base(kernel)
    if kernel.task.runs_on and not kernel.start.origin.shared:
        raise InputError(
            "runs_on chooses among a cluster's workers. Set DOGGEDLY_HUB and TEMPORAL_ADDRESS, or drop it."
        )
    await forks.inherit(kernel)
    if not kernel.acceptance.has_baseline:
        await _set_up(kernel)
        await take_baseline(kernel.start.origin.base if kernel.start.is_update else None)
        kernel.events.save_state()


async def run_strategy(kernel: Kernel) -> None:
    if not kernel.review.has_begun:
        await _follow_strategy(kernel)
    if patches.demands_proof():
        await conclude(kernel)


async def _pin_base(kernel: Kernel) -> None:
    if kernel.task.workspace.repo is None:
        raise InputError("the task needs workspace.repo: the absolute path of the repository to work on.")
    request = PinRequest(workspace=kernel.task.workspace, dirty=kernel.options.dirty)
    origin = kernel.options.origin or await kernel.activities.run(PIN, request, "pin the base commit")
    kernel.start.pin(origin)
    kernel.acceptance.move_head(origin.base)
    kernel.events.emit(RunPrepared(at=workflow.now(), origin=origin))
    for notice in origin.notices:
        kernel.events.log(notice, "warning")


async def _set_up(kernel: Kernel) -> None:
    agents = [] if kernel.options.mock else [spec for _, spec in parts(kernel.task, AgentSpec)]
    # On a cluster no one host need have all the agents, so each is tried by itself.
    groups = [[spec] for spec in agents] if kernel.start.origin.shared and agents else [agents]
    with kernel.lanes.take() as lane:
        for group in groups:
            request = SetUpRequest(
                site=kernel.start.lane_config, lane=lane, commit=kernel.acceptance.head, agents=group
            )
            if result := await kernel.activities.run(SET_UP, request, "set up a lane"):
                kernel.start.note_set_up(result)


async def _follow_strategy(kernel: Kernel) -> None:
    """Runs the strategy. Whatever it leaves must pass the final gates, or is repaired until it does."""
    task, root = kernel.task, Workspace.root()
    with restored("final", GraphProgress) as repair:
        repairing = bool(repair.begun or repair.added or repair.done)
    if not repairing:
        await forks.join_parents(kernel)
    if not (repairing or kernel.start.is_update):
        await follow(task.strategy, Job(task, None, root, prefix=kernel.start.goal_prefix), task.strategy.kind)
    if kernel.acceptance.proof_of_head:
        return
    with restored("final", GraphProgress) as repair:
        if not repairing:
            if (rejection := rejection_of(await review(root, last=True), None)) is None:
                return
            rejection.needs_person &= "validator_paused" in task.hitl.triggers
            stuck = rejection.needs_person or not _last_stage(task.strategy).repairs
            repair.begun[_REPAIR.id] = GoalProgress(commit=root.commit, setback=rejection, stuck=stuck)
            await checkpoint(repair, failing=rejection.fatal)
            if rejection.fatal:
                raise RunFailed(f"{rejection.reason} on the result, and its on_fail is abort")
        await GoalLoop(repair, Job(task, SingleConfig(), root), [_REPAIR]).run()


def _last_stage(strategy: Strategy) -> Strategy:
    return _last_stage(strategy.stages[-1]) if strategy.stages else strategy
