"""The goal graph: what is ready to be worked on, and what finishing a goal completes."""

from collections.abc import Iterator, Sequence, Set
from functools import cache

from doggedly.core.goals.validate import flatten
from doggedly.model.task.goals import Goal


class Graph:
    """A list of goals in which `graph_faults` found nothing.

    Only leaves are worked on, so `done` holds only leaves. A group is done when all its leaves are.
    """

    def __init__(self, goals: Sequence[Goal]) -> None:
        flat = {
            goal.id: goal.model_copy(update={"parent_id": parent, "children": []})
            if goal.children or parent != goal.parent_id
            else goal
            for _, goal, parent in flatten(goals)
        }
        self._parents = {id: goal.parent_id for id, goal in flat.items()}
        self.goals: dict[str, Goal] = {id: flat[id] for own in flat for id in (*reversed(self.ancestors(own)), own)}
        """Every goal, in file order, except that a group comes before all that it contains."""
        groups = set(self._parents.values())
        self.leaves: list[str] = [id for id in self.goals if id not in groups]
        self._leaves_of: dict[str, list[str]] = {id: [] for id in self.goals}
        for leaf in self.leaves:
            for id in (leaf, *self.ancestors(leaf)):
                self._leaves_of[id].append(leaf)

    def ancestors(self, id: str) -> list[str]:
        """The groups that contain a goal, nearest first."""
        groups = []
        while (parent := self._parents[id]) is not None:
            groups.append(id := parent)
        return groups

    def leaves_of(self, id: str) -> list[str]:
        """The leaves within a group, or the goal itself if it is a leaf."""
        return list(self._leaves_of[id])

    def ready(self, done: Set[str]) -> Iterator[str]:
        """The open leaves whose own and inherited dependencies are done, in file order."""

        @cache
        def is_done(id: str) -> bool:
            return all(leaf in done for leaf in self._leaves_of[id])

        @cache
        def may_start(id: str | None) -> bool:
            return id is None or (all(map(is_done, self.goals[id].depends_on)) and may_start(self._parents[id]))

        return (leaf for leaf in self.leaves if leaf not in done and may_start(leaf))

    def completes(self, id: str, done: Set[str]) -> list[str]:
        """The groups that have no open leaf but this one, nearest first."""
        return [
            group
            for group in self.ancestors(id)
            if all(leaf == id or leaf in done for leaf in reversed(self._leaves_of[group]))
        ]
