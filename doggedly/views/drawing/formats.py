"""Writes a figure as Mermaid or DOT. Whatever a label holds, it stays text."""

import re
from collections.abc import Iterator

from doggedly.core.tasks.faults import printable
from doggedly.views.drawing.figure import FILLS, Arrow, Box, Figure, Shape, every

MAX_LINE_CHARS = 100

_BRACKETS: dict[Shape, tuple[str, str]] = {
    "work": ("(", ")"),
    "person": ("{{", "}}"),
    "action": ("[", "]"),
    "wait": ("[/", "/]"),
    "end": ("([", "])"),
    "start": ("((", "))"),
}
_DOT_SHAPES: dict[Shape, str] = {
    "work": 'shape=box, style="filled,rounded"',
    "person": "shape=hexagon",
    "action": "shape=box",
    "wait": "shape=parallelogram",
    "end": "shape=ellipse, peripheries=2",
    "start": "shape=point, width=0.15",
}
# Mermaid reads HTML and Markdown in a label, and takes any line with `direction TB` in it for a command.
_MERMAID_UNSAFE = re.compile(
    r"[^\w ,.=/'?-]|^[ =-]|(?<=\d)\.(?= |$)|(?<![^\W_])_|_(?![^\W_])|(?<=direction) |(?<=www)\."
)


def mermaid(figure: Figure) -> str:
    lines = list(_mermaid_boxes(figure.boxes))
    for arrow in figure.arrows:
        label = f"|{_mermaid_text(arrow.lines)}|" if arrow.lines else ""
        lines.append(f"{arrow.source} {'-.->' if arrow.dashed else '-->'}{label} {arrow.target}")
    lines += [f"style {box.id} fill:{FILLS[box.tone]},color:#000" for box in every(figure.boxes) if box.tone != "plain"]
    return "flowchart TD\n" + "".join(f"  {line}\n" for line in lines)


def dot(figure: Figure) -> str:
    lines = [
        'graph [compound=true, fontname="Helvetica", fontsize=12, labeljust=l, style=rounded, color="#9ca3af"]',
        'node [fontname="Helvetica", fontsize=12, style=filled]',
        'edge [fontname="Helvetica", fontsize=10]',
        *_dot_boxes(figure.boxes),
    ]
    leaves = leaves_by_box(figure)
    for arrow in figure.arrows:
        settings = []
        if arrow.lines:
            settings.append(f"label={_dot_text([f' {line} ' for line in arrow.lines])}")
        if arrow.dashed:
            settings.append("style=dashed")
        lines.append(dot_edge(arrow, leaves, settings))
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def leaves_by_box(figure: Figure) -> dict[str, list[str]]:
    """For each box, the ids of the boxes within it that are no groups."""
    return {box.id: [each.id for each in every(box.within) if not each.within] for box in every(figure.boxes)}


def dot_edge(arrow: Arrow, leaves: dict[str, list[str]], settings: list[str]) -> str:
    """An edge in DOT. One cannot end at a cluster, so it goes to a node within, and is cut off at the border."""
    tail, head = arrow.source, arrow.target
    if tails := leaves[arrow.source]:
        tail = tails[-1]
        settings = [*settings, f"ltail=cluster_{arrow.source}"]
    if heads := leaves[arrow.target]:
        head = heads[0]
        settings = [*settings, f"lhead=cluster_{arrow.target}"]
    return f"{tail} -> {head} [{', '.join(settings)}]"


def _mermaid_boxes(boxes: list[Box]) -> Iterator[str]:
    for box in boxes:
        if box.within:
            yield f"subgraph {box.id}[{_mermaid_text([', '.join(box.lines)])}]"
            yield from (f"  {line}" for line in _mermaid_boxes(box.within))
            yield "end"
        else:
            left, right = _BRACKETS[box.shape]
            yield f"{box.id}{left}{_mermaid_text(box.lines)}{right}"


def _dot_boxes(boxes: list[Box]) -> Iterator[str]:
    for box in boxes:
        if box.within:
            yield f"subgraph cluster_{box.id} {{"
            yield from (f"  {line}" for line in (f"label={_dot_text(box.lines)}", *_dot_boxes(box.within)))
            yield "}"
        else:
            fill = "black" if box.shape == "start" else FILLS[box.tone]
            yield f'{box.id} [label={_dot_text(box.lines)}, {_DOT_SHAPES[box.shape]}, fillcolor="{fill}"]'


def _mermaid_text(lines: list[str]) -> str:
    safe = (_MERMAID_UNSAFE.sub(lambda found: f"#{ord(found[0])};", printable(line, MAX_LINE_CHARS)) for line in lines)
    return f'"{"<br>".join(safe) or " "}"'


def _dot_text(lines: list[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line, MAX_LINE_CHARS).translate(escapes) for line in lines) + '"'
