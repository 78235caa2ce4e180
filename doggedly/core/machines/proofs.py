"""The path properties of a machine: `must_pass`, bounded cycles and unattended runs, each with a counterexample."""

from collections.abc import Iterator, Sequence
from functools import cache

from doggedly.core.machines.definition import Choice, Embed, Input, Machine, Node, State, Wait
from doggedly.core.machines.fields import Flaw
from doggedly.core.machines.graph import Edge, Spot, edges_of, explore, finals_of, links_of, named, trail_to
from doggedly.core.tasks.faults import printable, quoted

Path = list[str]


def shown(path: Path) -> str:
    return " -> ".join(printable(name, 200) for name in (path if len(path) <= 40 else [*path[:20], "...", *path[-19:]]))


def bypasses(machine: Machine, names: Sequence[str]) -> dict[str, Path]:
    """Each final that can be reached without entering the state of this dotted name, with a shortest way."""
    first, node = names[0], machine.states[names[0]]
    inner = bypasses(node.machine, names[1:]) if names[1:] and isinstance(node, Embed) else {}
    links = links_of(machine, lambda state, edge: state != first or edge.kind == "exhausted" or edge.exit in inner)
    trails = explore(links, [Spot(machine.initial, False)], avoid=None if names[1:] else Spot(first, True))

    def way_to(end: Spot) -> Path:
        trail = trail_to(trails, end)
        if Spot(first, True) not in trail[:-1]:
            return named(trail)
        at = trail.index(Spot(first, True))
        final = next(edge.exit for edge in edges_of(node) if edge.exit in inner and edge.to == trail[at + 1].state)
        return [*named(trail[:at]), *(f"{first}.{name}" for name in inner[final]), *named(trail[at + 1 :])]

    return {name: way_to(Spot(name, True)) for name in finals_of(machine) if Spot(name, True) in trails}


def unbounded_cycles(machine: Machine) -> Iterator[Flaw]:
    """The cycles that nothing bounds.

    A cycle is bounded by `max_visits`, or by waiting in each round for a person or a message.
    """

    def by_itself(state: str, edge: Edge) -> bool:
        node = machine.states[state]
        if edge.kind == "exhausted":
            return True
        if getattr(node, "max_visits", None):
            return False
        return edge.kind == "timed_out" or (not isinstance(node, Wait) and _taken_alone(node, edge, defaults=True))

    links, told = links_of(machine, by_itself), set[Spot]()
    for name, node in machine.states.items() if finals_of(machine) else ():
        if (spot := Spot(name, True)) not in told and spot in (trails := explore(links, links[spot])):
            told.update(trail := trail_to(trails, spot))
            yield Flaw(node.where, f"nothing bounds the cycle {shown([name, *named(trail)])}. Set `max_visits` in it")


def needs_of_a_person(root: Machine, *, defaults: bool) -> list[Flaw]:
    """The states that an unattended run can come to and cannot leave."""

    @cache
    def follow(machine: Machine) -> tuple[set[str], dict[Node, tuple[Path, str]]]:
        """The finals that it reaches alone, and the way to each state that stops it, with the fix."""

        def alone(state: str, edge: Edge) -> bool:
            node = machine.states[state]
            if isinstance(node, Embed) and edge.kind != "exhausted":
                return edge.exit in follow(node.machine)[0]
            return _taken_alone(node, edge, defaults=defaults)

        trails = explore(links_of(machine, alone), [Spot(machine.initial, False)])
        stops: dict[Node, tuple[Path, str]] = {}
        entered = {spot.state: machine.states[spot.state] for spot in trails if spot.entered}
        for name, node in entered.items():
            way = named(trail_to(trails, Spot(name, True)))
            if fix := _need(node, defaults=defaults):
                stops[node] = (way, fix)
            elif isinstance(node, Embed):
                for stop, (inner, fix) in follow(node.machine)[1].items():
                    stops.setdefault(stop, ([*way[:-1], *(f"{name}.{each}" for each in inner)], fix))
        return entered.keys() & finals_of(machine).keys(), stops

    return [
        Flaw(node.where, f"{quoted(way[-1])} needs a person, on the path {shown(way)}. {fix}")
        for node, (way, fix) in follow(root)[1].items()
    ]


def _taken_alone(node: Node, edge: Edge, *, defaults: bool) -> bool:
    if edge.kind == "exhausted" or not isinstance(node, Choice | Input):
        return True
    if node.default is None or not defaults:
        return edge.kind == "timed_out"
    return edge.exit == (node.default if isinstance(node, Choice) else "then")


def _need(node: Node, *, defaults: bool) -> str | None:
    if isinstance(node, State) and node.open:
        return "Remove `open=True`"
    if not isinstance(node, Choice | Input) or node.timed_out is not None or (defaults and node.default is not None):
        return None
    if not defaults:
        return "Give it `timeout` and `timed_out`: with `hitl.require_acknowledgement` no default counts"
    return "Give it a `default`, or `timeout` and `timed_out`"
