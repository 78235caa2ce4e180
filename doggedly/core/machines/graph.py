"""The graph of a machine's states, whatever its guards say, and the paths that a mock run takes through it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from doggedly.core.machines.definition import Choice, Embed, Final, Machine, Node, Route, Submit, exits_of, targets_of


class Edge(NamedTuple):
    kind: Literal["exit", "otherwise", "timed_out", "exhausted"]
    to: str
    where: str
    exit: str = ""
    way: Submit | None = None
    route: Route | None = None


class Spot(NamedTuple):
    """A node of the graph: a state as it is reached, where `exhausted` may redirect the run, or as it is entered."""

    state: str
    entered: bool


Links = dict[Spot, list[Spot]]
Trails = dict[Spot, Spot | None]
"""Each spot that was reached, nearest first, with the one before it."""


def edges_of(node: Node) -> Iterator[Edge]:
    for exit, way in exits_of(node).items():
        written = not (isinstance(node, Choice) or (isinstance(node, Embed) and isinstance(node.on[exit], str)))
        where = way.where if written else node.where
        if way.to is not None:
            yield Edge("exit", way.to, where, exit, way)
        yield from (Edge("exit", route.to, route.where, exit, way, route) for route in way.routes)
        if way.otherwise is not None:
            yield Edge("otherwise", way.otherwise, where, exit, way)
    if (target := getattr(node, "timed_out", None)) is not None:
        yield Edge("timed_out", target, node.where)
    if (target := getattr(node, "exhausted", None)) is not None:
        yield Edge("exhausted", target, node.where)


def finals_of(machine: Machine) -> dict[str, Final]:
    return {name: node for name, node in machine.states.items() if isinstance(node, Final)}


def links_of(machine: Machine, usable: Callable[[str, Edge], bool] = lambda state, edge: True) -> Links:
    links: Links = {}
    for name, node in machine.states.items():
        before, inside = Spot(name, False), Spot(name, True)
        links[before], links[inside] = [inside], []
        for edge in edges_of(node):
            if usable(name, edge):
                links[before if edge.kind == "exhausted" else inside].append(Spot(edge.to, False))
    return links


def reversed_links(links: Links) -> Links:
    back: Links = {}
    for spot, onward in links.items():
        for each in onward:
            back.setdefault(each, []).append(spot)
    return back


def explore(links: Links, starts: Iterable[Spot], avoid: Spot | None = None) -> Trails:
    trails: Trails = dict.fromkeys(starts)
    queue = list(trails)
    for spot in queue:
        for onward in links.get(spot, ()):
            if onward not in trails and onward != avoid:
                trails[onward] = spot
                queue.append(onward)
    return trails


def trail_to(trails: Trails, end: Spot) -> list[Spot]:
    trail = [end]
    while before := trails[trail[-1]]:
        trail.append(before)
    return trail[::-1]


def named(trail: Sequence[Spot]) -> list[str]:
    """The states that a trail enters, and those that it passes by."""
    return [
        spot.state if spot.entered else f"{spot.state} (exhausted)"
        for spot, after in zip(trail, [*trail[1:], None], strict=True)
        if spot.entered or (after and not after.entered)
    ]


def exits_toward_success(machine: Machine, state: str) -> list[str]:
    """A state's exits, the one with the shortest path to success first."""
    near = [name for name, node in machine.states.items() if isinstance(node, Final) and node.outcome == "success"]
    for reached in near:
        near += [name for name, node in machine.states.items() if name not in near and reached in targets_of(node)]

    def distance(exit: str) -> int:
        way = exits_of(machine.states[state])[exit]
        targets = [way.to] if way.to else [route.to for route in way.routes]
        return min((near.index(target) for target in targets if target in near), default=len(near))

    return sorted(exits_of(machine.states[state]), key=distance)
