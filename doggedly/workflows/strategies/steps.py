"""What most strategies do with a piece of work: offer it to the gates."""

from collections.abc import Callable, Sequence

from doggedly.model.goals import Goal
from doggedly.rules.pursuit import ALLOW_FAILING, Pursuit, Setback, setback_of
from doggedly.workflows.primitives import Conflict, Job, Reply, Workspace, allow_failing, review


def apply_reply(pursuit: Pursuit, reply: Reply) -> None:
    """Takes a person's choice at a stuck goal, other than `abort`."""
    if reply == ALLOW_FAILING:
        allow_failing(pursuit.failed_gates)
    pursuit.decide(reply, reply.text)


async def offer(
    job: Job[object],
    work: Workspace,
    goal: Goal,
    *,
    finishes: Callable[[], tuple[Sequence[Goal], bool]] | None = None,
    error: Exception | None = None,
    waive: list[str] | None = None,
    squash: bool = False,
    advice: Sequence[str] = (),
    decisive: bool = False,
) -> Setback | None:
    """Has the job's workspace adopt `work` if the gates accept the merged commit. If not, says why.

    `finishes` is called when the merge is made. It gives the goals whose checks must pass, and whether this is the
    last work. `error` is the agent's own failure, if any. `decisive` says that no attempt follows.
    """
    setback = None

    async def acceptable(merged: Workspace) -> bool:
        nonlocal setback
        goals, last = finishes() if finishes else ([goal], False)
        ruling = await review(merged, goals, last=last and job.final, waive=waive, decisive=decisive)
        if setback := setback_of(ruling, None if error is None else str(error)):
            setback.unchanged = merged.commit == job.workspace.commit
        return setback is None

    about = "\n\n".join(filter(None, [goal.title, goal.description, *advice]))
    try:
        await job.workspace.adopt(work, check=acceptable, message=goal.title, squash=squash, goal=goal.id, about=about)
    except Conflict as conflict:
        return Setback(reason=str(conflict), conflict=True)
    return setback
