"""The figure of a machine."""

from collections.abc import Iterator
from itertools import count

from doggedly.core.machines.definition import Action, Choice, Embed, Final, Input, Machine, Node, State, Text
from doggedly.core.machines.graph import Edge, edges_of
from doggedly.core.text import headline
from doggedly.views.drawing.figure import Arrow, Box, Figure, Shape, Tone


def machine_figure(root: Machine, current: str | None = None) -> Figure:
    """Draws a machine that has passed verification. `current` is the dotted name of a state to mark."""
    ids = (f"n{number}" for number in count())
    arrows = list[Arrow]()

    def draw(machine: Machine, prefix: str) -> tuple[list[Box], dict[str, str]]:
        """A machine's boxes, the first being its start, and the id at which each state is entered."""
        boxes = [Box(next(ids), [], "start")]
        entries = {}
        finals = {}
        for name, node in machine.states.items():
            if isinstance(node, Embed):
                within, finals[name] = draw(node.machine, f"{prefix}{name}.")
                boxes.append(Box(next(ids), [name, *_notes(node)], "group", within=within, node=prefix + name))
                entries[name] = within[0].id
            else:
                tone: Tone = "active" if prefix + name == current else "plain"
                if isinstance(node, Final) and tone == "plain":
                    tone = "good" if node.outcome == "success" else "bad"
                boxes.append(Box(next(ids), [name, *_notes(node)], _shape(node), tone, node=prefix + name))
                entries[name] = boxes[-1].id
        arrows.append(Arrow(boxes[0].id, entries[machine.initial]))
        for name, node in machine.states.items():
            for edge in edges_of(node):
                source = finals.get(name, {}).get(edge.exit, entries[name])
                arrows.append(Arrow(source, entries[edge.to], list(_label(node, edge)), dashed=edge.kind != "exit"))
        return boxes, entries

    return Figure(draw(root, "")[0], arrows)


def _shape(node: Node) -> Shape:
    if isinstance(node, State):
        return "work"
    if isinstance(node, Choice | Input):
        return "person"
    if isinstance(node, Final):
        return "end"
    return "action" if isinstance(node, Action) else "wait"


def _notes(node: Node) -> list[str]:
    text = getattr(node, "prompt", None) or getattr(node, "question", None)
    facts = []
    if isinstance(node, State):
        flags = {"read only": node.access == "read", "open": node.open, "clear": node.clear}
        facts = [*(word for word, is_set in flags.items() if is_set), node.model or ""]
    if (most := getattr(node, "max_visits", None)) and getattr(node, "exhausted", None) is None:
        facts.append(f"fails after {_visits(most)}")
    if (seconds := getattr(node, "timeout", None)) and getattr(node, "timed_out", None) is None:
        facts.append(f"at most {seconds:g} s")
    if isinstance(node, Final):
        facts.append(node.outcome)
    return list(filter(None, [headline(text, 32) if isinstance(text, str) else "", ", ".join(filter(None, facts))]))


def _label(node: Node, edge: Edge) -> Iterator[str]:
    if edge.way is None:
        bound = getattr(node, "max_visits" if edge.kind == "exhausted" else "timeout")
        yield f"after {_visits(bound)}" if edge.kind == "exhausted" else f"after {bound:g} s"
        return
    if not isinstance(node, Action | Input | Embed):
        is_default = isinstance(node, Choice) and edge.exit == node.default
        yield f"{edge.exit}, the default" if is_default else edge.exit
    if edge.way.check is not None:
        yield f"{_command(edge.way.check)} {'fails' if edge.kind == 'otherwise' else 'passes'}"
    if edge.route and edge.route.when:
        name = getattr(edge.route.when, "__name__", "<lambda>")
        yield f"if {name if name != '<lambda>' else f'guard {edge.way.routes.index(edge.route) + 1}'}"
    elif edge.route:
        yield "else"


def _command(check: Text) -> str:
    return headline(check, 32) if isinstance(check, str) else "the check"


def _visits(most: int) -> str:
    return "1 visit" if most == 1 else f"{most} visits"
