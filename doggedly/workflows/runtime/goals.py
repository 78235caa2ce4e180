"""Each goal's status and attempts, as the `status` query and the views show them."""

from collections.abc import Iterable, Mapping, Sequence

from temporalio import workflow

from doggedly.core.checks.goal_graph import judge_goals
from doggedly.model.events import GoalChanged, GoalsPlanned, PlannedGoal
from doggedly.model.payloads.run import RunState
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal, GoalStatus
from doggedly.model.task.validators import GoalGraphConfig
from doggedly.workflows.runtime.checkpoints import is_inside
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter

_SCORES_KEPT = 100


class Goals:
    """Owns `goals`, `links` and `scores` of the run's state."""

    def __init__(self, state: RunState, events: WorkflowEventWriter, *, keeps_links: bool) -> None:
        self._state = state
        self._events = events
        self._keeps_links = keeps_links

    @property
    def statuses(self) -> Mapping[str, tuple[GoalStatus, int]]:
        return self._state.goals

    def add(self, goals: Iterable[Goal]) -> None:
        new = [goal for goal in goals if goal.id not in self._state.goals]
        if not new:
            return
        self._state.goals |= {goal.id: ("pending", 0) for goal in new}
        if self._keeps_links:
            self._state.links |= {goal.id: (goal.parent_id, goal.depends_on) for goal in new}
        planned = [PlannedGoal.model_validate(goal, from_attributes=True) for goal in new]
        self._events.emit(GoalsPlanned(at=workflow.now(), goals=planned))

    def mark(self, goal: str, status: GoalStatus, attempts: int | None = None) -> None:
        before = self._state.goals[goal]
        attempts = before[1] if attempts is None else attempts
        self._state.goals[goal] = status, attempts
        if status == "done":
            self.forget_scores(goal)
        if (status, attempts) != before:
            self._events.emit(GoalChanged(at=workflow.now(), goal=goal, status=status, attempts=attempts))

    def reopen_unfinished(self) -> None:
        for goal, (status, _) in self._state.goals.items():
            if status in ("failed", "blocked", "in_progress"):
                self.mark(goal, "pending")

    def skip_unfinished(self) -> None:
        for goal, (status, _) in self._state.goals.items():
            if status != "done":
                self.mark(goal, "skipped")

    def stop_work(self) -> None:
        """At the end of a run. The views derive the same change from `RunEnded`, so there is no event."""
        for goal, (status, attempts) in self._state.goals.items():
            if status == "in_progress":
                self._state.goals[goal] = "pending", attempts

    def add_scores(self, name: str, scores: dict[str, float]) -> list[dict[str, float]]:
        """Notes the failing gates' scores of a rejected attempt, and returns those of the latest attempts."""
        self._state.scores[name] = [*self._state.scores.get(name, ()), scores][-_SCORES_KEPT:]
        return list(self._state.scores[name])

    def forget_scores(self, name: str) -> None:
        """Also drops those of the goals inside `name`, if it is the place of an inner strategy."""
        self._state.scores = {key: kept for key, kept in self._state.scores.items() if not is_inside(key, name)}

    def judge(self, gate: str, commit: str, config: GoalGraphConfig, finishing: Sequence[str]) -> Verdict:
        return judge_goals(gate, commit, config, self._state, list(finishing))
