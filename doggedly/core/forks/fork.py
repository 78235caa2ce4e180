"""The task and the state that a fork starts with."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from doggedly.core.checks.final_review import REVIEW_GOAL
from doggedly.core.goals.graph import Graph
from doggedly.core.goals.validate import FINAL_GOAL
from doggedly.core.tasks.parse import takes_goals
from doggedly.model.errors import InputError
from doggedly.model.payloads.forks import Inheritance, Parent
from doggedly.model.payloads.run import RunState
from doggedly.model.task.goals import Goal
from doggedly.model.task.spec import Task
from doggedly.model.task.strategies import SingleConfig, Strategy

GOAL_LOOPS = ("single", "sequential", "decomposition")
_UNDER_WAY = {
    **dict.fromkeys((*GOAL_LOOPS, "ralph"), ("begun",)),
    **dict.fromkeys(("pair", "self_critique"), ("pursuit", "built", "error")),
}
"""The parts of a strategy's state that are about work not yet accepted, or about the parent's own clock."""
_RUNTIME_PLACES = ("/final", "/merge", f"/{REVIEW_GOAL}")
_NOTHING_OPEN = "Every goal is done already. For new work, fork with --prompt, --strategy or --at."


@dataclass(frozen=True)
class ForkPoint:
    """A run as it stood at an accepted point."""

    parent: Parent
    task: Task
    saved: RunState
    goals: list[Goal]
    """Those that it showed, as a flat list."""

    @property
    def done(self) -> set[str]:
        return {id for id, (status, _) in self.saved.goals.items() if status == "done"}

    @property
    def progress(self) -> dict[str, Any]:
        """The strategies' state, without the work that was under way."""
        return {
            place: {key: value for key, value in state.items() if key not in _UNDER_WAY.get(kind_at(place), ())}
            for place, state in self.saved.progress.items()
            if not place.startswith(_RUNTIME_PLACES) and place not in self.saved.commits
        }


def kind_at(place: str) -> str:
    return place.rpartition("/")[2].rpartition(".")[2]


def forked(past: ForkPoint, task: Task) -> tuple[Task, RunState]:
    """With the same prompt, goals and kind of strategy the work carries on. Otherwise the strategy starts anew."""
    old, done = past.task, past.done
    if (task.workspace.repo, task.workspace.ref) != (old.workspace.repo, old.workspace.ref):
        raise InputError("a fork keeps workspace.repo and workspace.ref. To start elsewhere, use `doggedly run`.")
    saved = inherited_state(past)
    same_job = task.prompt == old.prompt and _course(task.strategy) == _course(old.strategy)
    if same_job and task.goals == old.goals:
        saved.progress, saved.prefix = past.progress, past.saved.prefix
        goals = [goal for goal in past.goals if goal.id != FINAL_GOAL]
        goals = [goal for goal in goals if goal.id in done or not goal.id.startswith(REVIEW_GOAL)]
        idle = goals and task.strategy.kind in _UNDER_WAY and all(goal.id in done for goal in goals)
        return task, with_goals(saved, task, [past], goals, done, _NOTHING_OPEN if idle else "")

    given = Graph(task.goals or ())
    done = finished(given, done) | (done - given.goals.keys())
    if given.leaves and (same_job or not done.issuperset(given.leaves)):
        saved.progress = {_place_of_goals(task.strategy): {"done": [id for id in given.leaves if id in done]}}
    else:
        task = task.model_copy(update={"goals": None})
    kept = Graph(task.goals or ()).goals
    # The user's checks outlast their goals, unless the user took an unfinished goal away.
    saved.goal_checks += [
        goal
        for goal in (Graph(old.goals or ()).goals | given.goals).values()
        if goal.check and goal.id not in kept and (goal.id in done or not takes_goals(task.strategy))
    ]
    saved.goal_checks = [goal for goal in saved.goal_checks if goal.id not in kept]
    earlier = [goal for goal in past.goals if goal.id in done and goal.id not in kept and goal.id != FINAL_GOAL]
    if earlier:
        saved.prefix = next(f"f{n}." for n in count(2) if not any(g.id.startswith(f"g.f{n}.") for g in earlier))
    return task, with_goals(saved, task, [past], [*_detached(earlier), *kept.values()], done)


def inherited_state(past: ForkPoint) -> RunState:
    """What holds whatever the new run goes on to do. Budgets, questions and proofs do not."""
    was = past.saved.model_copy(deep=True)
    joining = was.joining if was.joining and was.joining.goal.id not in past.done else None
    return RunState(
        origin=was.origin and was.origin.model_copy(update={"notices": []}),
        head=past.parent.commit,
        overridden=was.overridden,
        waived=was.waived,
        bases=was.bases,
        test_changes=was.test_changes,
        allow_failing=was.allow_failing,
        goal_checks=was.goal_checks,
        joining=joining,
    )


def with_goals(
    saved: RunState, task: Task, pasts: Sequence[ForkPoint], goals: list[Goal], done: Collection[str], notice: str = ""
) -> RunState:
    attempts = {id: n for past in reversed(pasts) for id, (_, n) in past.saved.goals.items()}
    saved.goals = {g.id: ("done", attempts.get(g.id, 0)) if g.id in done else ("pending", 0) for g in goals}
    if any(validator.type == "goal_graph" for validator in task.milestone_validators):
        saved.links = {goal.id: (goal.parent_id, goal.depends_on) for goal in goals}
    saved.inheritance = Inheritance(parents=[past.parent for past in pasts], goals=goals, notice=notice)
    return saved


def finished(graph: Graph, done: Collection[str]) -> set[str]:
    """The goals that are done, the parts of those, and the groups that have nothing else in them."""
    leaves = {leaf for leaf in graph.leaves if any(id in done for id in (leaf, *graph.ancestors(leaf)))}
    return {id for id in graph.goals if leaves.issuperset(graph.leaves_of(id))}


def _detached(goals: Sequence[Goal]) -> list[Goal]:
    """Without their links to goals that are left out."""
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


def _course(strategy: Strategy) -> object:
    """Two strategies that agree in this can go on from each other's state."""
    if strategy.kind == "composite":
        return strategy.prompt, [_course(stage) for stage in strategy.config.stages]
    return strategy.prompt, strategy.kind, None if isinstance(strategy.config, SingleConfig) else strategy.config


def _place_of_goals(strategy: Strategy, number: str = "") -> str:
    """Where the strategy that is given the task's goals keeps its state."""
    place = f"/{number}{strategy.kind}"
    if strategy.kind != "composite":
        return place
    n, stage = next((n, stage) for n, stage in enumerate(strategy.config.stages, 1) if takes_goals(stage))
    return place + _place_of_goals(stage, f"{n}.")
