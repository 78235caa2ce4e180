"""Reads runs as they stood at an accepted point, and works out what a fork or a merge of them starts with."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from doggedly.client.functions import pin_functions
from doggedly.client.records import Records
from doggedly.client.requests import task_data
from doggedly.model.errors import InputError
from doggedly.model.goals import Goal
from doggedly.model.limits import Total
from doggedly.model.lineage import Parent, Point
from doggedly.model.run import Saved
from doggedly.model.task import Task
from doggedly.model.view import RunView
from doggedly.rules import points
from doggedly.rules.budget import KEYS
from doggedly.rules.forking import Past, forked
from doggedly.rules.merging import merged
from doggedly.rules.mutation import mutated
from doggedly.rules.task_check import parse_task
from doggedly.store.lineage import next_save
from doggedly.workspace.hub import Hub

Mutation = Task | Mapping[str, Any] | None


class Draft(NamedTuple):
    task: Task
    saved: Saved
    mock: bool


def points_of(records: Records, run: str) -> list[Point]:
    view = records.view(run)
    found = points.points(records.store.events(run, types=points.TYPES))
    if not found:
        raise InputError(f"run {run} has no commit to start from: it has not pinned its base (status: {view.status}).")
    return found


def fork(records: Records, run: str, at: str | int | None, mutation: Mutation) -> Draft:
    past, view = _past(records, run, at)
    data = task_data(mutation) if isinstance(mutation, Task) else mutated(task_data(past.task), mutation or {})
    task = parse_task(data)
    pin_functions(task, Path.cwd())
    return Draft(*forked(past, task), view.mock)


def merge(records: Records, run: str, other: str, limits: Mapping[Total, float]) -> Draft:
    if run == other:
        raise InputError(f"both names stand for run {run}. Name two different runs.")
    (ours, view), (theirs, their_view) = _past(records, run, None), _past(records, other, None)
    if view.mock != their_view.mock:
        raise InputError(f"run {run if view.mock else other} is a mock run, which merges only with another mock run.")
    view, their_view = records.with_commits(view), records.with_commits(their_view)
    assert view.origin
    assert their_view.origin
    git = Hub(view.origin, run, os.environ).git
    if view.origin.hub != their_view.origin.hub or not git.maybe(
        "merge-base", ours.parent.commit, theirs.parent.commit
    ):
        raise InputError(
            f"runs {run} and {other} share no history. Merge a run with its fork, or two runs of one git repository."
        )
    task, saved = merged(ours, theirs)
    # What the user committed between the two starts is no run's doing, so no gate may hold it against the merge.
    if saved.origin and git.is_ancestor(view.origin.base, their_view.origin.base):
        saved.origin.base = their_view.origin.base
    return Draft(with_limits(task, limits), saved, view.mock)


def with_limits(task: Task, limits: Mapping[Total, float]) -> Task:
    return parse_task(mutated(task_data(task), {"resources": {KEYS[total]: n for total, n in limits.items()}}))


def _past(records: Records, run: str, at: str | int | None) -> tuple[Past, RunView]:
    """With no `at`, all that the run has learnt since its last acceptance counts too."""
    store, now = records.store, records.store.cursor(run)
    found = points_of(records, run)
    point = found[-1] if at is None else points.choose(run, found, str(at))
    until = max(now, point.cursor)
    if at is not None:
        later = next((each.cursor for each in found if each.cursor > point.cursor), until + 1)
        saved_at = next_save(store.db, run, point.cursor)
        until = saved_at if saved_at and saved_at < later else point.cursor
    saved, view = store.saved(run, until) or Saved(), records.view(run)
    saved.origin, saved.overridden = view.origin, saved.overridden or point.overridden
    fields = Goal.model_fields.keys()
    goals = [Goal.model_validate(goal.model_dump(include={*fields})) for goal in view.goals if goal.id in saved.goals]
    parent = Parent(run=run, commit=point.commit, cursor=until)
    return Past(parent, parse_task(store.definition(run)[0]), saved, goals), view
