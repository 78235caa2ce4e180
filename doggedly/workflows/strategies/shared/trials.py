"""What the strategies share whose tries are kept or dropped, and never mended: `ralph`, `tree` and `monitor`."""

from pydantic import BaseModel

from doggedly.core import prompts
from doggedly.core.checks import ratchet
from doggedly.core.goals.attempts import GoalProgress, Rejection
from doggedly.core.text import headline
from doggedly.model.errors import RunFailed
from doggedly.model.task.goals import Goal
from doggedly.workflows.primitives import (
    AgentFailed,
    Job,
    Unanswered,
    Workspace,
    ask,
    checkpoint,
    log,
    mark_goal,
    note_setback,
    place,
    show_goals,
    work,
)
from doggedly.workflows.strategies.shared.attempt import merge_if_gates_pass, squashes


class Trials:
    """The numbered tries at a job's one goal."""

    def __init__(self, job: Job[object], noun: str, made: int) -> None:
        self.job, self.noun = job, noun
        self.goal = Goal(id=job.goal_id("g.task"), name=job.task.name or headline(job.task.prompt))
        self._fatal: RunFailed | None = None
        show_goals([self.goal])
        mark_goal(self.goal.id, "in_progress", made)

    async def make(
        self,
        number: int,
        brief: str,
        workspace: Workspace,
        *,
        after: Rejection | None = None,
        timeout: float | None = None,
    ) -> AgentFailed | None:
        """Returns the agent's own failure, if any. `after` is why the try before it was dropped."""
        task, goal = self.job.task, self.goal
        due = ratchet.due(task.milestone_validators, sessions=0, last=False) + ratchet.protection(task.protected_paths)
        past = GoalProgress(attempts=number - 1, setback=after)
        prompt = prompts.work(brief, goal, (), [gate.validator for gate in due], past, whole=True, last=False)
        label, key = f"{goal.title} ({self.noun} {number})", f"{place()} {self.noun} {number}"
        mark_goal(goal.id, "in_progress", number)
        try:
            await work(
                self.job,
                prompt,
                workspace=workspace,
                key=key,
                label=label,
                goal=goal.id,
                attempt=number,
                timeout=timeout,
            )
        except AgentFailed as error:
            return error
        return None

    async def keep(self, number: int, workspace: Workspace, error: AgentFailed | None = None) -> Rejection | None:
        """Offers a try to the gates, and to a person if a gate wants one. With nobody to ask, it is not kept."""
        setback = await merge_if_gates_pass(
            self.job, workspace, self.goal, error=error, squash=squashes(self.job.config)
        )
        if setback is None or not setback.needs_person or self.job.within:
            return setback
        failures = "".join(f"\n\n{verdict.gate}: {verdict.summary}" for verdict in setback.failures)
        try:
            reply = await ask(
                f"Keep {self.noun} {number}, although {setback.reason}?{failures}",
                key=self.goal.id,
                choices=["approve", "reject", "abort"],
                commit=workspace.commit,
                goal=self.goal.id,
                trigger="validator_paused",
                once=f"{place()} {self.noun} {number}",
                hold=True,  # A session that ran out of time would be paid for again.
            )
        except Unanswered:
            return setback
        words = f": {reply.text}" if reply.text else ""
        if reply == "abort":
            raise self.failed(RunFailed(f"aborted at {self.noun} {number}{words}"))
        if reply == "reject":
            return setback.model_copy(update={"reason": f"{setback.reason}, and a person rejected it{words}"})
        waived = [verdict.gate for verdict in setback.failures]
        return await merge_if_gates_pass(self.job, workspace, self.goal, waive=waived, squash=squashes(self.job.config))

    def drop(self, number: int, workspace: Workspace, setback: Rejection) -> None:
        note_setback(self.goal.id, number, workspace.commit, setback, plateau=False)
        if setback.fatal:
            self._fatal = RunFailed(f"{setback.reason} on {self.noun} {number}, and its on_fail is abort")

    async def checkpoint(self, state: BaseModel) -> None:
        """Ends the run if a dropped try said to, but only once it is saved, so that `resume` goes on to the next."""
        await checkpoint(state)
        if self._fatal:
            raise self.failed(self._fatal)

    def failed(self, error: Exception) -> Exception:
        mark_goal(self.goal.id, "failed")
        return error

    def finish(self, words: str) -> None:
        log(words)
        mark_goal(self.goal.id, "done")
