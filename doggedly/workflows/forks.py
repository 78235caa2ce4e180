"""The start of a fork or a merge: it inherits its parents' state, and merges their code."""

from temporalio import workflow

from doggedly.core.goals.attempts import GoalProgress, Rejection
from doggedly.model.events import GoalChanged, GoalsPlanned, PlannedGoal, RunForked, RunPrepared
from doggedly.model.payloads.activities import INHERIT
from doggedly.model.payloads.requests import InheritRequest
from doggedly.workflows.primitives import Job, Workspace, restored
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.strategies.shared.goal_loop import GoalLoop, GraphProgress, goal_loop_config


async def inherit(kernel: Kernel) -> None:
    if (inheritance := kernel.start.inheritance) is None:
        return
    events, acceptance, origin = kernel.events, kernel.acceptance, kernel.start.origin_with_notices
    events.save_state()
    request = InheritRequest(origin=origin, parents=inheritance.parents)
    await kernel.activities.run(INHERIT, request, "take over from the parent")
    kernel.start.note_inherited()
    now = workflow.now()
    events.emit(RunPrepared(at=now, origin=origin))
    events.emit(
        RunForked(at=now, parents=inheritance.parents, commit=acceptance.head, overridden=acceptance.is_overridden)
    )
    if planned := [PlannedGoal.model_validate(goal, from_attributes=True) for goal in inheritance.goals]:
        events.emit(GoalsPlanned(at=now, goals=planned))
    for goal, (status, attempts) in kernel.goals.statuses.items():
        if status == "done":
            events.emit(GoalChanged(at=now, goal=goal, status=status, attempts=attempts))
    for notice in origin.notices:
        events.log(notice, "warning")
    if inheritance.notice:
        events.log(inheritance.notice)
    events.save_state()


async def join_parents(kernel: Kernel) -> None:
    """Offers the other run's head like a goal's attempt, so that a conflict or a red gate is handled as usual."""
    if (joining := kernel.start.joining) is None:
        return
    goal = joining.goal
    with restored("merge", GraphProgress) as state:
        if not (state.begun or state.done):
            unmerged = Rejection(reason=goal.title, conflict=True)
            state.begun[goal.id] = GoalProgress(commit=joining.commit, given=joining.commit, setback=unmerged)
        last = all(status in ("done", "skipped") for id, (status, _) in kernel.goals.statuses.items() if id != goal.id)
        job = Job(kernel.task, goal_loop_config(kernel.task), Workspace.root(), final=last)
        await GoalLoop(state, job, [goal]).run()
