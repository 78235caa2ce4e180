"""How a fork or a merge begins: it takes over from its parents, and joins their code."""

from temporalio import workflow

from doggedly.core.goals.attempts import GoalProgress, Rejection
from doggedly.model.events import GoalChanged, GoalsPlanned, Notice, PlannedGoal, RunForked, RunPrepared
from doggedly.model.payloads.requests import InheritRequest
from doggedly.model.task.strategies import SingleConfig
from doggedly.workflows.primitives.checkpoints import restored
from doggedly.workflows.primitives.jobs import Job
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.strategies.shared.goal_loop import GoalLoop, GraphProgress


async def inherit(kernel: Kernel) -> None:
    saved = kernel.saved
    if (inheritance := saved.inheritance) is None:
        return
    assert saved.origin
    kernel.recorder.save(saved)
    request = InheritRequest(origin=saved.origin, parents=inheritance.parents)
    await kernel.call("inherit", request, type(None), "take over from the parent")
    now, saved.inheritance = workflow.now(), None
    kernel.emit(RunPrepared(at=now, origin=saved.origin))
    kernel.emit(RunForked(at=now, parents=inheritance.parents, commit=saved.head, overridden=saved.overridden))
    if planned := [PlannedGoal.model_validate(goal, from_attributes=True) for goal in inheritance.goals]:
        kernel.emit(GoalsPlanned(at=now, goals=planned))
    for goal, (status, attempts) in saved.goals.items():
        if status == "done":
            kernel.emit(GoalChanged(at=now, goal=goal, status=status, attempts=attempts))
    if inheritance.notice:
        kernel.emit(Notice(at=now, text=inheritance.notice))
    kernel.recorder.save(saved)


async def join_parents(kernel: Kernel) -> None:
    """The other run's head is offered like a goal's attempt, so a conflict or a red gate takes the usual course."""
    saved, config = kernel.saved, kernel.task.strategy.config
    if (joining := saved.joining) is None:
        return
    goal = joining.goal
    with restored("merge", GraphProgress) as state:
        if not (state.begun or state.done):
            unmerged = Rejection(reason=goal.title, conflict=True)
            state.begun[goal.id] = GoalProgress(commit=joining.commit, given=joining.commit, setback=unmerged)
        last = all(status == "done" for id, (status, _) in saved.goals.items() if id != goal.id)
        job = Job(kernel.task, config if isinstance(config, SingleConfig) else SingleConfig(), kernel.root, final=last)
        await GoalLoop(state, job, [goal]).run()
