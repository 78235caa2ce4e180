"""What most strategies do with a piece of work: offer it to the gates."""

from collections.abc import Callable, Sequence

from doggedly.core.checks.verification import commit_message
from doggedly.core.goals.attempts import ALLOW_FAILING, GoalProgress, Rejection, idleness, rejection_of
from doggedly.model.task.goals import Goal
from doggedly.model.task.strategies import SingleConfig
from doggedly.workflows.primitives import Conflict, Job, Reply, Workspace, allow_failing, must_show_work, review, run_id


def apply_reply(pursuit: GoalProgress, reply: Reply) -> None:
    """Takes a person's choice at a stuck goal, other than `abort`."""
    if reply == ALLOW_FAILING:
        allow_failing(pursuit.failed_gates)
    pursuit.decide(reply, reply.text)


def squashes(config: object) -> bool:
    """Whether a strategy with these settings makes one commit of a piece of work."""
    if isinstance(config, SingleConfig) and "git_commit_each_session" in config.model_fields_set:
        return not config.git_commit_each_session
    return must_show_work()


async def merge_if_gates_pass(
    job: Job[object],
    work: Workspace,
    goal: Goal,
    *,
    finishes: Callable[[], tuple[Sequence[Goal], bool]] | None = None,
    error: Exception | None = None,
    waive: list[str] | None = None,
    squash: bool = False,
    must_change: bool = False,
    advice: Sequence[str] = (),
    decisive: bool = False,
) -> Rejection | None:
    """Has the job's workspace adopt `work` if the gates accept the merged commit. If not, says why.

    `finishes` is called when the merge is made. It gives the goals whose checks must pass, and whether this is the
    last work. `error` is the agent's own failure, if any. `decisive` says that no attempt follows.
    With `squash` the work becomes one commit, and with `must_change` it is refused if it comes to nothing.
    """
    setback = None

    async def acceptable(merged: Workspace) -> bool:
        nonlocal setback
        goals, last = finishes() if finishes else ([goal], False)
        ruling = await review(merged, goals, last=last and job.final, waive=waive, decisive=decisive)
        setback, unchanged = (
            rejection_of(ruling, None if error is None else str(error)),
            merged.commit == job.workspace.commit,
        )
        # An inner step is judged with the whole attempt, and an ignored output is no part of a commit.
        if unchanged and must_change and not (setback or job.within or job.task.workspace.keep) and must_show_work():
            setback = idleness(ruling, work.report)
        if setback:
            setback.unchanged = unchanged
        return setback is None

    about = "\n\n".join(filter(None, [goal.title, goal.description, *advice]))
    message = commit_message(goal, work.report, run_id()) if squash else goal.title
    try:
        await job.workspace.adopt(work, check=acceptable, message=message, squash=squash, goal=goal.id, about=about)
    except Conflict as conflict:
        return Rejection(reason=str(conflict), conflict=True)
    return setback
