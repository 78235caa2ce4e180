"""The steps of an attempt that the strategies share: work, offer it to the gates, and consult a person."""

from collections.abc import Callable, Collection, Sequence

from doggedly.core import prompts
from doggedly.core.checks import ratchet
from doggedly.core.checks.verification import commit_message
from doggedly.core.goals.attempts import ALLOW_FAILING, idleness
from doggedly.model.errors import CannotStartSession, RunFailed
from doggedly.model.task.goals import Goal
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import SingleConfig
from doggedly.workflows.primitives import (
    AgentFailed,
    Conflict,
    GoalProgress,
    Job,
    MergeQueue,
    Offer,
    Rejection,
    Workspace,
    allow_failing,
    ask,
    mark_goal,
    must_show_work,
    rejection_of,
    review,
    run_id,
    work,
)


def work_prompt(
    task: Task,
    brief: str,
    goal: Goal,
    progress: GoalProgress,
    *,
    groups: Sequence[Goal] = (),
    whole: bool = True,
    last: bool = False,
) -> str:
    """The prompt for an attempt, which names the gates that are due on it."""
    due = ratchet.due(task.milestone_validators, sessions=0, last=last) + ratchet.protection(task.protected_paths)
    return prompts.work(brief, goal, groups, [gate.validator for gate in due], progress, whole=whole, last=last)


async def attempt(
    job: Job[object],
    prompt: str,
    workspace: Workspace,
    goal: Goal,
    number: int,
    *,
    label: str,
    key: str,
    timeout: float | None = None,
) -> AgentFailed | None:
    """Returns the agent's own failure, if any. It ends nothing, since only the checks can say how the work went."""
    try:
        await work(
            job, prompt, workspace=workspace, goal=goal.id, attempt=number, label=label, key=key, timeout=timeout
        )
    except AgentFailed as error:
        return error
    return None


async def consult(job: Job[object], goal: Goal, progress: GoalProgress, choices: Sequence[str]) -> None:
    """Asks a person about a stuck goal, and applies the answer to `progress`. Raises `RunFailed` for `abort`.

    An inner strategy asks nobody: it raises `AgentFailed`, so that the attempt that it is part of fails.
    """
    question = prompts.stuck(goal, progress)
    if job.within:
        job.workspace.report = progress.report
        raise AgentFailed(question.partition("\n")[0])
    reply = await ask(
        question, key=goal.id, choices=choices, commit=progress.commit, goal=goal.id, trigger=progress.trigger
    )
    if reply == "abort":
        raise RunFailed(f"aborted at {goal.id}" + (f": {reply.text}" if reply.text else ""))
    if reply == ALLOW_FAILING:
        allow_failing(progress.failed_gates)
    progress.decide(reply, reply.text)


def mark_unfinished(goal: Goal, error: Exception) -> None:
    """A goal for which no session could start, as with a spent budget, has not failed."""
    mark_goal(goal.id, "pending" if isinstance(error, CannotStartSession) else "failed")


def squashes(config: object) -> bool:
    """Whether a strategy with these settings makes one commit of a piece of work."""
    if isinstance(config, SingleConfig) and "git_commit_each_session" in config.model_fields_set:
        return not config.git_commit_each_session
    return must_show_work()


async def merge_if_gates_pass(
    job: Job[object],
    workspace: Workspace,
    goal: Goal,
    *,
    finishes: Callable[[Collection[str]], tuple[Sequence[Goal], bool]] | None = None,
    queue: MergeQueue | None = None,
    error: Exception | None = None,
    waive: list[str] | None = None,
    squash: bool = False,
    must_change: bool = False,
    advice: Sequence[str] = (),
    decisive: bool = False,
) -> Rejection | None:
    """Has the job's workspace adopt `workspace` if the gates accept the merged commit. If not, says why.

    `finishes` is called when the merge is made, with the goals that are ahead in the `queue`. It gives the goals whose
    checks must pass, and whether this is the last work. `error` is the agent's own failure, if any. `decisive` says
    that no attempt follows.
    With `squash` the work becomes one commit, and with `must_change` it is refused if it comes to nothing.
    """
    rejection = None

    async def acceptable(merged: Workspace) -> bool:
        nonlocal rejection
        goals, last = finishes(()) if finishes else ([goal], False)
        decision = await review(merged, goals, last=last, waive=waive, decisive=decisive)
        rejection = rejection_of(decision, None if error is None else str(error))
        unchanged = merged.commit == job.workspace.commit
        # An inner step is judged with the whole attempt, and an ignored output is no part of a commit.
        if unchanged and must_change and not (rejection or job.within or job.task.workspace.keep) and must_show_work():
            rejection = idleness(decision, workspace.report)
        if rejection:
            rejection.unchanged = unchanged
        return rejection is None

    about = "\n\n".join(filter(None, [goal.title, goal.description, *advice]))
    message = commit_message(goal.title, workspace.report, run_id()) if squash else goal.title
    # Each of these changes how the gates judge, which must not extend to another goal's work.
    is_special = error or waive is not None or not goal.clean or (workspace.report and workspace.report.test_changes)
    if queue and finishes and not is_special:
        offer = Offer(workspace, goal.id, message, squash, acceptable, finishes)
        if await queue.adopt(offer) is not None:
            return rejection
    try:
        await job.workspace.adopt(
            workspace, check=acceptable, message=message, squash=squash, goal=goal.id, about=about
        )
    except Conflict as conflict:
        return Rejection(reason=str(conflict), conflict=True)
    return rejection
