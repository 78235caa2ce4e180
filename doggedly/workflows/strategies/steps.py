"""What most strategies do with a piece of work: offer it to the gates."""

from collections.abc import Callable, Sequence

from doggedly.model.goals import Goal
from doggedly.rules.pursuit import Setback, setback_of
from doggedly.workflows.primitives import Conflict, Job, Workspace, review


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
) -> Setback | None:
    """Has the job's workspace adopt `work` if the gates accept the merged commit. If not, says why.

    `finishes` is called when the merge is made. It gives the goals whose checks must pass, and whether this is the
    last work. `error` is the agent's own failure, if any.
    """
    setback = None

    async def acceptable(merged: Workspace) -> bool:
        nonlocal setback
        goals, last = finishes() if finishes else ([goal], False)
        ruling = await review(merged, goals, last=last and job.final, waive=waive)
        setback = setback_of(ruling, None if error is None else str(error))
        return setback is None

    about = "\n\n".join(filter(None, [goal.title, goal.description, *advice]))
    try:
        await job.workspace.adopt(work, check=acceptable, message=goal.title, squash=squash, goal=goal.id, about=about)
    except Conflict as conflict:
        return Setback(reason=str(conflict), conflict=True)
    return setback
