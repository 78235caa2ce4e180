"""Finds the faults of a machine without running it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from doggedly.core.machines import proofs
from doggedly.core.machines.definition import Embed, Machine, Node, Submit
from doggedly.core.machines.fields import Flaw, callback_flaws, has_states, kind_flaws, node_flaws
from doggedly.core.machines.graph import Spot, edges_of, explore, finals_of, links_of, reversed_links
from doggedly.core.machines.schemas import data_problems, needs_a_value, required
from doggedly.core.machines.state_check import state_flaws
from doggedly.core.tasks.faults import MAX_FAULTS, listing, nearest, quoted
from doggedly.model.errors import InputError
from doggedly.model.task.spec import RUN_SETTINGS

MAX_NESTING = 10
MAX_TOTAL_STATES = 2000
"""Those of an embedded machine count each time that it is embedded."""


def require_sound(machine: Machine) -> None:
    """Raises `InputError` with a `FILE:LINE: message` for each fault."""
    verifier = _Verifier()
    verifier.visit(machine, ())
    if verifier.flaws:
        raise InputError(listing(_lines(verifier.flaws)))


def require_unattended(machine: Machine, *, defaults: bool = True) -> None:
    """Raises `InputError` with each path of a sound machine that needs a person. `defaults` says if those answer."""
    if flaws := proofs.needs_of_a_person(machine, defaults=defaults):
        raise InputError(listing(_lines(flaws)))


def warnings_of(root: Machine) -> list[str]:
    """The warnings about a sound machine."""
    flaws = [flaw for machine in machines_in(root) for flaw in proofs.unbounded_cycles(machine)]
    for machine in machines_in(root)[1:]:
        own = [key for key in RUN_SETTINGS if (value := getattr(machine, key)) and value != getattr(root, key)]
        if own:
            message = f"an embedded machine's {quoted(*own)} has no effect. The outermost machine's settings hold"
            flaws.append(Flaw(machine.where, message))
    return _lines(flaws)


def machines_in(root: Machine) -> list[Machine]:
    """A sound machine, and each one within it."""
    found = [root]
    for machine in found:
        inner = dict.fromkeys(node.machine for node in machine.states.values() if isinstance(node, Embed))
        found += [each for each in inner if each not in found]
    return found


def _lines(flaws: Sequence[Flaw]) -> list[str]:
    def place(flaw: Flaw) -> tuple[str, int, str]:
        file, _, line = flaw.where.rpartition(":")
        return file, len(line), line

    return [str(flaw) for flaw in sorted(dict.fromkeys(flaws), key=place)]


@dataclass
class _Verifier:
    flaws: list[Flaw] = field(default_factory=list)
    states: int = 0

    def visit(self, machine: Machine, outer: tuple[Machine, ...]) -> bool:
        """Collects a machine's flaws. True if its paths, and those of the machines within it, are known."""
        if mistyped := list(kind_flaws(machine)):
            self.flaws += mistyped
            if not has_states(machine):
                return False
        else:
            self.flaws += [*callback_flaws(machine), *(Flaw(machine.where, each) for each in data_problems(machine))]
        self.states += len(machine.states)
        unreadable = {name: flaws for name in machine.states if (flaws := node_flaws(machine, name))}
        nodes = {name: node for name, node in machine.states.items() if name not in unreadable}
        self.flaws += [flaw for flaws in unreadable.values() for flaw in flaws]
        self.flaws += [flaw for name, node in nodes.items() for flaw in state_flaws(name, node)]
        unknown = list(_unknown_targets(machine, nodes))
        self.flaws += unknown
        inner = [self._descend(node, (*outer, machine)) for node in nodes.values() if isinstance(node, Embed)]
        if mistyped or unreadable:
            return False
        self.flaws += _stranded(machine)
        if known := all(inner) and not unknown:
            self.flaws += [Flaw(machine.where, each) for name in machine.must_pass for each in _unproven(machine, name)]
        return known

    def _descend(self, node: Embed, outer: tuple[Machine, ...]) -> bool:
        if node.machine in outer:
            problem = "this embeds a machine in itself. Go back to an earlier state instead"
        elif len(outer) >= MAX_NESTING:
            problem = f"machines are nested more than {MAX_NESTING} deep. Embed them side by side"
        elif not has_states(node.machine):
            return self.visit(node.machine, outer)
        elif self.states + len(node.machine.states) > MAX_TOTAL_STATES:
            message = f"with those that it embeds, it has more than {MAX_TOTAL_STATES:,} states. Start some by `subrun`"
            self.flaws.append(Flaw(outer[0].where, message))
            return False
        else:
            self.flaws += [Flaw(node.where, problem) for problem in _wiring(node)]
            return self.visit(node.machine, outer)
        self.flaws.append(Flaw(node.where, problem))
        return False


def _hint(name: str, known: Sequence[str]) -> str:
    if near := nearest(name, known):
        return f"Did you mean {quoted(near)}?"
    return f"Add it, or use one of {quoted(*known[:20])}" if known else "Add it"


def _unknown_targets(machine: Machine, nodes: dict[str, Node]) -> Iterator[Flaw]:
    known = list(machine.states)
    if machine.initial not in machine.states:
        yield Flaw(machine.where, f"unknown initial state {quoted(machine.initial)}. {_hint(machine.initial, known)}")
    edges = [edge for node in nodes.values() for edge in edges_of(node) if edge.to not in machine.states]
    for where, name in list(dict.fromkeys((edge.where, edge.to) for edge in edges))[: MAX_FAULTS + 1]:
        yield Flaw(where, f"unknown state {quoted(name)}. {_hint(name, known)}")


def _stranded(machine: Machine) -> Iterator[Flaw]:
    """The unreachable states and dead ends.

    A misspelt target is taken for the state that was meant, so that one slip makes one fault.
    """
    links, finals = links_of(machine), [Spot(name, True) for name in finals_of(machine)]
    start = Spot(machine.initial, False)
    unknown = [spot for spot in dict.fromkeys([start, *reversed_links(links)]) if spot not in links]
    if len(unknown) > MAX_FAULTS:
        return
    links |= {spot: [Spot(near, False)] for spot in unknown if (near := nearest(spot.state, machine.states))}
    reached, ending = explore(links, [start]), explore(reversed_links(links), [*finals, *unknown])
    for name, node in machine.states.items():
        spot = Spot(name, True)
        if spot not in reached and start in links:
            yield Flaw(node.where, f"no path leads to the state {quoted(name)}. Make it a target, or remove it")
        elif finals and spot not in ending and links[spot]:
            yield Flaw(node.where, f"no path leads from {quoted(name)} to a `Final`. Add an exit that does")


def _wiring(node: Embed) -> Iterator[str]:
    finals = finals_of(node.machine)
    if not finals:
        yield "the embedded machine never ends. Give it a `Final`"
    if unwired := [name for name in finals if name not in node.on]:
        yield f"nothing follows the embedded machine's final {quoted(*unwired)}. Add it to `on`"
    for name, way in node.on.items():
        if name not in finals:
            yield f"{quoted(name)} is no final of the embedded machine. {_hint(name, list(finals))}"
        elif isinstance(way, Submit) and finals[name].output is None and needs_a_value(way.payload):
            yield f"the final {quoted(name)} has no `output` for this exit's payload. Give it one"
    if any(kind_flaws(node.machine)):
        return
    if node.inputs is None and (needed := required(node.machine.inputs)):
        yield f"the embedded machine needs the input {quoted(*needed)}. Add `inputs=lambda data: {{...}}`"
    if node.inputs is not None and node.machine.inputs is None:
        yield "the embedded machine takes no inputs. Remove `inputs`, or give that machine some"


def _unproven(root: Machine, name: str) -> Iterator[str]:
    machine, names = root, name.split(".")
    for depth, each in enumerate(names, 1):
        if (node := machine.states.get(each)) is None:
            yield f"`must_pass` names the unknown state {quoted(name)}. {_hint(each, list(machine.states))}"
            return
        if isinstance(node, Embed):
            machine = node.machine
        elif depth < len(names):
            yield f"`must_pass` names {quoted(name)}, but {quoted(each)} embeds no machine. Name that state alone"
            return
    successes = [final for final, node in finals_of(root).items() if node.outcome == "success"]
    if not successes:
        yield "`must_pass` has no effect, as no `Final` is a success. Add one, or remove it"
    if ways := [way for final, way in proofs.bypasses(root, names).items() if final in successes]:
        way = proofs.shown(min(ways, key=len))
        yield f"success can be reached without passing {quoted(name)}: {way}. Lead that path through it"
