"""Validates a goal graph: ids, nesting and cycles. Nothing here recurses, as a chain can be thousands long."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from doggedly.core.tasks.faults import Fault, KeyPath, nearest, quoted
from doggedly.model.task.goals import MAX_GOAL_DEPTH, MAX_GOALS, Goal

FINAL_GOAL = "g.final"
"""The id under which the runtime works on gates that are red after the last goal."""

# Each guess and each search for a cycle reads the whole graph.
_MAX_GUESSES = 5
_MAX_CYCLES = 5

_TOO_DEEP = f"goals are nested more than {MAX_GOAL_DEPTH} deep. Use fewer groups, and `depends_on` for order"

_Moment = tuple[str, str]
"""A goal's id, and "start" or "end"."""


class Entry(NamedTuple):
    path: KeyPath
    goal: Goal
    parent: str | None


def flatten(goals: Sequence[Goal]) -> Iterator[Entry]:
    """Every goal in file order, with the group that it is written in or that it names."""
    stack = [Entry((index,), goal, goal.parent_id) for index, goal in enumerate(goals)][::-1]
    while stack:
        path, goal, _ = entry = stack.pop()
        yield entry
        stack += [Entry((*path, "children", i), child, goal.id) for i, child in enumerate(goal.children)][::-1]


def graph_faults(goals: Sequence[Goal]) -> list[Fault]:
    """The faults of a graph, each with its path into `goals`."""
    entries: list[Entry] = []
    for entry in flatten(goals):
        if len(entries) == MAX_GOALS:
            return [Fault((), f"there are more than {MAX_GOALS:,} goals. Join some, or split the task")]
        if entry.path.count("children") == MAX_GOAL_DEPTH:
            return [Fault(entry.path, _TOO_DEEP)]
        entries.append(entry)
    by_id: dict[str, Entry] = {}
    for entry in entries:
        by_id.setdefault(entry.goal.id, entry)
    faults = [*_id_faults(entries, by_id), *_unknown_ids(entries, by_id)]
    return faults + (_nesting_faults(by_id) or list(_cycles(by_id)))


def _id_faults(entries: list[Entry], by_id: dict[str, Entry]) -> Iterator[Fault]:
    for entry in entries:
        path, goal, parent = entry
        if goal.id == FINAL_GOAL:
            yield Fault((*path, "id"), f"`{FINAL_GOAL}` is reserved for the runtime. Choose another id")
        elif by_id[goal.id] is not entry:
            yield Fault((*path, "id"), f"duplicate goal id `{goal.id}`. Give each goal its own")
        if goal.parent_id not in (None, parent):
            yield Fault(
                (*path, "parent_id"),
                f"`{goal.id}` is among the children of `{parent}` but names `{goal.parent_id}`. Remove `parent_id`",
            )


def _unknown_ids(entries: list[Entry], by_id: dict[str, Entry]) -> Iterator[Fault]:
    guesses: dict[str, str | None] = {}
    for path, goal, parent in entries:
        named: list[tuple[KeyPath, str]] = [(("depends_on", i), id) for i, id in enumerate(goal.depends_on)]
        if parent is not None:
            named.append((("parent_id",), parent))
        for place, id in named:
            if id in by_id:
                continue
            if id not in guesses and len(guesses) < _MAX_GUESSES:
                guesses[id] = nearest(id, (other for other in by_id if other != goal.id))
            fix = f"Did you mean `{guesses[id]}`?" if guesses.get(id) else "Add that goal, or correct the id"
            yield Fault((*path, *place), f"unknown goal {quoted(id)}. {fix}")


def _nesting_faults(by_id: dict[str, Entry]) -> list[Fault]:
    for id, entry in by_id.items():
        chain = [id]
        while (parent := by_id[chain[-1]].parent) is not None and parent in by_id:
            if parent in chain:
                loop = " -> ".join([*chain[chain.index(parent) :], parent])
                message = f"cycle of groups that contain each other: {loop}. Remove one `parent_id`"
                return [Fault((*by_id[parent].path, "parent_id"), message)]
            if len(chain) == MAX_GOAL_DEPTH:
                return [Fault(entry.path, _TOO_DEEP)]
            chain.append(parent)
    return []


def _cycles(by_id: dict[str, Entry]) -> Iterator[Fault]:
    """The faults for dependency cycles.

    A goal starts after its group starts and its dependencies end, and a group ends after its children do.
    """
    waits: dict[_Moment, list[_Moment]] = {}
    for id, (_, goal, _) in by_id.items():
        waits[id, "start"] = [(other, "end") for other in dict.fromkeys(goal.depends_on) if other in by_id]
        waits[id, "end"] = [(id, "start")]
    for id, (_, _, parent) in by_id.items():
        if parent is not None and parent in by_id:
            waits[id, "start"].append((parent, "start"))
            waits[parent, "end"].append((id, "end"))
    for _ in range(_MAX_CYCLES):
        try:
            TopologicalSorter(waits).prepare()
        except CycleError as error:
            steps: list[tuple[_Moment, _Moment]] = list(pairwise(reversed(error.args[1])))
        else:
            return
        first = next(i for i, (a, b) in enumerate(steps) if (a[1], b[1]) == ("start", "end"))
        waiter, awaited = steps[first]
        waits[waiter].remove(awaited)
        path, goal, _ = by_id[waiter[0]]
        yield Fault((*path, "depends_on", goal.depends_on.index(awaited[0])), _describe(steps[first:] + steps[:first]))


def _describe(steps: list[tuple[_Moment, _Moment]]) -> str:
    links = {("start", "end"): "->", ("end", "end"): "-> its child", ("start", "start"): "-> its group"}
    hops = [f"{links[a[1], b[1]]} {b[0]}" for a, b in steps if (a[1], b[1]) in links]
    if len(hops) > 12:
        hops[8:-2] = [f"-> ({len(hops) - 10:,} more)"]
    return f"cycle of goals that wait for each other: {steps[0][0][0]} {' '.join(hops)}. Remove one of the dependencies"
