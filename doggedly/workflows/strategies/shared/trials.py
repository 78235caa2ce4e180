"""Trials that are kept or dropped, and never repaired, for `ralph`, `tree` and `monitor`."""

from pydantic import BaseModel

from doggedly.core.goals.attempts import GoalProgress, Rejection
from doggedly.model.errors import RunFailed
from doggedly.workflows.primitives import (
    AgentFailed,
    Job,
    Unanswered,
    Workspace,
    ask,
    checkpoint,
    log,
    mark_goal,
    place,
    reject_attempt,
    show_goals,
)
from doggedly.workflows.strategies.shared.attempt import attempt, merge_if_gates_pass, squashes, work_prompt


class Trials:
    """The numbered tries at a job's one goal."""

    def __init__(self, job: Job[object], noun: str, made: int) -> None:
        self.job = job
        self.noun = noun
        self.goal = job.task_goal()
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
        goal = self.goal
        prompt = work_prompt(self.job.task, brief, goal, GoalProgress(attempts=number - 1, setback=after))
        label, key = f"{goal.title} ({self.noun} {number})", f"{place()} {self.noun} {number}"
        mark_goal(goal.id, "in_progress", number)
        return await attempt(self.job, prompt, workspace, goal, number, label=label, key=key, timeout=timeout)

    async def keep(self, number: int, workspace: Workspace, error: AgentFailed | None = None) -> Rejection | None:
        """Offers a try to the gates, and to a person if a gate wants one. With nobody to ask, it is not kept."""
        rejection = await merge_if_gates_pass(
            self.job, workspace, self.goal, error=error, squash=squashes(self.job.config)
        )
        if rejection is None or not rejection.needs_person or self.job.within:
            return rejection
        failures = "".join(f"\n\n{verdict.gate}: {verdict.summary}" for verdict in rejection.failures)
        try:
            reply = await ask(
                f"Keep {self.noun} {number}, although {rejection.reason}?{failures}",
                key=self.goal.id,
                choices=["approve", "reject", "abort"],
                commit=workspace.commit,
                goal=self.goal.id,
                trigger="validator_paused",
                once=f"{place()} {self.noun} {number}",
                hold=True,  # A session that ran out of time would be paid for again.
            )
        except Unanswered:
            return rejection
        words = f": {reply.text}" if reply.text else ""
        if reply == "abort":
            raise self.failed(RunFailed(f"aborted at {self.noun} {number}{words}"))
        if reply == "reject":
            return rejection.model_copy(update={"reason": f"{rejection.reason}, and a person rejected it{words}"})
        waived = [verdict.gate for verdict in rejection.failures]
        return await merge_if_gates_pass(self.job, workspace, self.goal, waive=waived, squash=squashes(self.job.config))

    def drop(self, number: int, workspace: Workspace, rejection: Rejection) -> None:
        reject_attempt(self.goal.id, number, workspace.commit, rejection, plateau=False)
        if rejection.fatal:
            self._fatal = RunFailed(f"{rejection.reason} on {self.noun} {number}, and its on_fail is abort")

    async def checkpoint(self, state: BaseModel) -> None:
        """Ends the run if a dropped try said to, but only once it is saved, so that `resume` goes on to the next."""
        await checkpoint(state, failing=self._fatal is not None)
        if self._fatal:
            raise self.failed(self._fatal)

    def failed(self, error: Exception) -> Exception:
        mark_goal(self.goal.id, "failed")
        return error

    def finish(self, words: str) -> None:
        log(words)
        mark_goal(self.goal.id, "done")
