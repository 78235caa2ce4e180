"""The task and the state that a fork starts with."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from doggedly.core.checks.final_review import REVIEW_GOAL
from doggedly.core.forks.requests import with_earlier
from doggedly.core.goals.graph import Graph
from doggedly.core.goals.validate import FINAL_GOAL
from doggedly.model.errors import InputError
from doggedly.model.payloads.forks import Inheritance, Parent
from doggedly.model.payloads.run import RunState
from doggedly.model.task.goals import Goal
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import Strategy, StrategyBase, strategy_class

_RUNTIME_PLACES = ("/final", "/merge", f"/{REVIEW_GOAL}")
_NOTHING_OPEN = "Every goal is done already. For new work, fork with --prompt, --strategy or --at."


@dataclass(frozen=True)
class ForkPoint:
    """A run as it stood at an accepted point."""

    parent: Parent
    task: Task
    saved: RunState
    goals: list[Goal]
    """The goals that the run showed, as a flat list."""

    @property
    def done(self) -> set[str]:
        return {id for id, (status, _) in self.saved.goals.items() if status == "done"}

    @property
    def progress(self) -> dict[str, Any]:
        """The strategies' checkpoints, without the work that was in progress."""
        return {
            place: {key: value for key, value in checkpoint.items() if key not in strategy_at(place).in_progress_fields}
            for place, checkpoint in self.saved.progress.items()
            if not place.startswith(_RUNTIME_PLACES) and place not in self.saved.commits
        }


def strategy_at(place: str) -> type[StrategyBase]:
    """The class of the strategy that keeps its checkpoint at a place such as `/composite/2.ralph`."""
    return strategy_class(place.rpartition("/")[2].rpartition(".")[2])


def forked(point: ForkPoint, task: Task) -> tuple[Task, RunState]:
    """The fork's task and state.

    With the same prompt, goals and kind of strategy the work carries on. Otherwise the strategy starts anew.
    """
    old, done = point.task, point.done
    if (task.workspace.repo, task.workspace.ref) != (old.workspace.repo, old.workspace.ref):
        raise InputError("a fork keeps workspace.repo and workspace.ref. To start elsewhere, use `doggedly run`.")
    state = inherited_state(point)
    same_job = task.prompt == old.prompt and _resume_key(task.strategy) == _resume_key(old.strategy)
    if same_job and task.goals == old.goals:
        state.progress = point.progress
        state.prefix = point.saved.prefix
        goals = [goal for goal in point.goals if goal.id != FINAL_GOAL]
        goals = [goal for goal in goals if goal.id in done or not goal.id.startswith(REVIEW_GOAL)]
        idle = goals and task.strategy.ends_with_its_goals and all(goal.id in done for goal in goals)
        return task, with_goals(state, task, [point], goals, done, _NOTHING_OPEN if idle else "")

    if task.prompt != old.prompt and state.origin and point.parent.commit != state.origin.base:
        task = task.model_copy(update={"prompt": with_earlier(task.prompt, old.prompt)})
    given = Graph(task.goals or ())
    done = finished(given, done) | (done - given.goals.keys())
    if given.leaves and (same_job or not done.issuperset(given.leaves)):
        place, strategy = _stage_with_goals(task.strategy)
        state.progress = {place: strategy.state_with(done=[id for id in given.leaves if id in done])}
    else:
        task = task.model_copy(update={"goals": None})
    kept = Graph(task.goals or ()).goals
    # The user's checks outlast their goals, unless the user took an unfinished goal away.
    state.goal_checks += [
        goal
        for goal in (Graph(old.goals or ()).goals | given.goals).values()
        if goal.check and goal.id not in kept and (goal.id in done or not task.strategy.takes_goals)
    ]
    state.goal_checks = [goal for goal in state.goal_checks if goal.id not in kept]
    earlier = [goal for goal in point.goals if goal.id in done and goal.id not in kept and goal.id != FINAL_GOAL]
    if earlier:
        state.prefix = next(f"f{n}." for n in count(2) if not any(g.id.startswith(f"g.f{n}.") for g in earlier))
    dropped = [goal.id for goal in point.goals if goal.id not in (*done, *kept, FINAL_GOAL)]
    notice = f"The fork leaves out the unfinished goals {', '.join(dropped[:20])}." if dropped else ""
    return task, with_goals(state, task, [point], [*_detached(earlier), *kept.values()], done, notice)


def inherited_state(point: ForkPoint) -> RunState:
    """The state that every fork or merge inherits. Budgets, questions and proofs are left out."""
    parent_state = point.saved.model_copy(deep=True)
    joining = parent_state.joining if parent_state.joining and parent_state.joining.goal.id not in point.done else None
    return RunState(
        origin=parent_state.origin.model_copy(update={"notices": []}) if parent_state.origin else None,
        head=point.parent.commit,
        overridden=parent_state.overridden,
        waived=parent_state.waived,
        bases=parent_state.bases,
        originals=parent_state.originals,
        test_changes=parent_state.test_changes,
        allow_failing=parent_state.allow_failing,
        goal_checks=parent_state.goal_checks,
        joining=joining,
    )


def with_goals(
    state: RunState, task: Task, points: Sequence[ForkPoint], goals: list[Goal], done: Collection[str], notice: str = ""
) -> RunState:
    attempts = {id: n for point in reversed(points) for id, (_, n) in point.saved.goals.items()}
    state.goals = {g.id: ("done", attempts.get(g.id, 0)) if g.id in done else ("pending", 0) for g in goals}
    if any(validator.reads_goal_links for validator in task.milestone_validators):
        state.links = {goal.id: (goal.parent_id, goal.depends_on) for goal in goals}
    state.inheritance = Inheritance(parents=[point.parent for point in points], goals=goals, notice=notice)
    return state


def finished(graph: Graph, done: Collection[str]) -> set[str]:
    """The goals that are done, the parts of those, and the groups that have nothing else in them."""
    leaves = {leaf for leaf in graph.leaves if any(id in done for id in (leaf, *graph.ancestors(leaf)))}
    return {id for id in graph.goals if leaves.issuperset(graph.leaves_of(id))}


def _detached(goals: Sequence[Goal]) -> list[Goal]:
    """The goals without their links to goals that are left out."""
    ids = {goal.id for goal in goals}
    return [
        goal.model_copy(
            update={
                "parent_id": goal.parent_id if goal.parent_id in ids else None,
                "depends_on": [id for id in goal.depends_on if id in ids],
            }
        )
        for goal in goals
    ]


def _resume_key(strategy: Strategy) -> object:
    """What two strategies must agree in, for one to continue from the other's state."""
    if strategy.stages:
        return strategy.prompt, [_resume_key(stage) for stage in strategy.stages]
    return strategy.prompt, strategy.kind, None if strategy.runs_goal_loop else strategy.config


def _stage_with_goals(strategy: Strategy) -> tuple[str, Strategy]:
    """The place of the checkpoint of the strategy that is given the task's goals, and that strategy."""
    place = f"/{strategy.kind}"
    while strategy.stages:
        number, strategy = next((n, stage) for n, stage in enumerate(strategy.stages, 1) if stage.takes_goals)
        place += f"/{number}.{strategy.kind}"
    return place, strategy
