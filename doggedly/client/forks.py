"""Forks, merges and comparisons of runs, worked out from the store and the hub."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from doggedly.client.reader import RunReader
from doggedly.core.forks import points
from doggedly.core.forks.follow_ups import without_update
from doggedly.core.forks.fork import ForkPoint, forked
from doggedly.core.forks.merge import merged
from doggedly.core.forks.patch import mutated
from doggedly.core.sessions.budget import KEYS
from doggedly.core.tasks.parse import parse_task, task_data
from doggedly.loading.pin import pin_functions
from doggedly.model.errors import InputError
from doggedly.model.events import CheckEnded
from doggedly.model.payloads.forks import Parent, Point
from doggedly.model.payloads.run import RunState
from doggedly.model.task.goals import Goal
from doggedly.model.task.limits import Total
from doggedly.model.task.spec import Task
from doggedly.model.views.comparison import ComparedRun, Comparison
from doggedly.model.views.run import RunSummary, RunView
from doggedly.store.forks import next_save
from doggedly.workspace.hub import Hub
from doggedly.workspace.user_repo.follow_ups import own_tip


def compare(reader: RunReader, run: str, other: str, patch: bool) -> Comparison:
    a, b = (reader.with_commits(reader.view(each)) for each in (run, other))
    comparison = Comparison(a=_compared(reader, a), b=_compared(reader, b))
    if a.origin and b.origin and a.commit and b.commit and a.origin.hub == b.origin.hub:
        hub = Hub(a.origin, run, os.environ)
        comparison.stat = hub.diff(a.commit, b.commit, stat=True)
        comparison.patch = hub.diff(a.commit, b.commit) if patch else None
    return comparison


def _compared(reader: RunReader, view: RunView) -> ComparedRun:
    compared = ComparedRun(**{name: getattr(view, name) for name in RunSummary.model_fields})
    now = datetime.now(UTC)
    groups = {goal.parent_id for goal in view.goals}
    compared.seconds = ((view.ended_at or now) - (view.started_at or now)).total_seconds()
    compared.goals = {goal.id: goal.status for goal in view.goals if goal.id not in groups}
    for event in reader.store.events(view.id, types=["check.ended"]):
        if isinstance(event, CheckEnded):
            compared.gates[event.verdict.gate] = event.verdict.model_copy(update={"output": "", "stdout": ""})
    return compared


Mutation = Task | Mapping[str, Any] | None


class Draft(NamedTuple):
    task: Task
    state: RunState
    mock: bool


def points_of(reader: RunReader, run: str) -> list[Point]:
    view = reader.view(run)
    found = points.points(reader.store.events(run, types=points.TYPES))
    if not found:
        raise InputError(f"run {run} has no commit to start from: it has not pinned its base (status: {view.status}).")
    return found


def fork(reader: RunReader, run: str, at: str | int | None, mutation: Mutation) -> Draft:
    fork_point, view = _fork_point(reader, run, at)
    data = task_data(mutation) if isinstance(mutation, Task) else mutated(task_data(fork_point.task), mutation or {})
    task = parse_task(data)
    pin_functions(task, Path.cwd())
    task, state = forked(fork_point, task)
    origin = reader.with_commits(view).origin
    if at is None and origin and view.commit and state.origin and own_tip(origin, run, view.commit, os.environ):
        state.origin.notices.append(
            f"The fork leaves out what you have committed on {view.branch}. To build on that: doggedly continue {run}"
        )
    return Draft(task, state, view.mock)


def merge(reader: RunReader, run: str, other: str, limits: Mapping[Total, float]) -> Draft:
    if run == other:
        raise InputError(f"both names stand for run {run}. Name two different runs.")
    (ours, view), (theirs, their_view) = _fork_point(reader, run, None), _fork_point(reader, other, None)
    if view.mock != their_view.mock:
        raise InputError(f"run {run if view.mock else other} is a mock run, which merges only with another mock run.")
    view, their_view = reader.with_commits(view), reader.with_commits(their_view)
    assert view.origin
    assert their_view.origin
    git = Hub(view.origin, run, os.environ).git
    if view.origin.hub != their_view.origin.hub or not git.maybe(
        "merge-base", ours.parent.commit, theirs.parent.commit
    ):
        raise InputError(
            f"runs {run} and {other} share no history. Merge a run with its fork, or two runs of one git repository."
        )
    task, state = merged(ours, theirs)
    # What the user committed between the two starts is no run's doing, so no gate may hold it against the merge.
    if state.origin and git.is_ancestor(view.origin.base, their_view.origin.base):
        state.origin.base = their_view.origin.base
    return Draft(with_limits(task, limits), state, view.mock)


def with_limits(task: Task, limits: Mapping[Total, float]) -> Task:
    return parse_task(mutated(task_data(task), {"resources": {KEYS[total]: n for total, n in limits.items()}}))


def _fork_point(reader: RunReader, run: str, at: str | int | None) -> tuple[ForkPoint, RunView]:
    """The run's task, state and goals at a point. With no `at`, what came after the last acceptance counts too."""
    store = reader.store
    now = reader.store.cursor(run)
    found = points_of(reader, run)
    point = found[-1] if at is None else points.choose(run, found, str(at))
    until = max(now, point.cursor)
    if at is not None:
        later = next((each.cursor for each in found if each.cursor > point.cursor), until + 1)
        saved_at = next_save(store.db, run, point.cursor)
        until = saved_at if saved_at and saved_at < later else point.cursor
    state = store.saved(run, until) or RunState()
    view = reader.view(run)
    # An update may have moved the base since, or have tried to.
    base = state.origin.base if state.origin and not state.update else None
    state = without_update(state)
    state.origin = view.origin and view.origin.model_copy(update={"base": base or view.origin.base})
    state.overridden = state.overridden or point.overridden
    fields = Goal.model_fields.keys()
    goals = [Goal.model_validate(goal.model_dump(include={*fields})) for goal in view.goals if goal.id in state.goals]
    parent = Parent(run=run, commit=point.commit, cursor=until)
    return ForkPoint(parent, parse_task(store.definition(run)[0]), state, goals), view
