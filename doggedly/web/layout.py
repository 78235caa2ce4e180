"""Has Graphviz place the boxes and arrows of a figure. The page draws them, so no label reaches Graphviz."""

import json
import threading
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from pygraphviz import AGraph

from doggedly.core.text import one_line
from doggedly.model.base import StoredModel
from doggedly.views.drawing.figure import Box, Figure, Shape, every
from doggedly.views.drawing.formats import dot_edge, leaves_by_box
from doggedly.views.drawing.runs import GraphKind, NodeStatus

MAX_PARTS = 300
"""Boxes and arrows. A larger graph is listed, as it would be slow to place and too small to read."""
_LABEL_CHARS, _CHAR_WIDTH, _LINE_HEIGHT = 22, 6.0, 14
_SIZES = {"start": (10, 10), "end": (124, 46)}
_WIDTHS: dict[GraphKind, int] = {"goals": 196, "states": 156, "phases": 196}
_COLUMN_WIDTH, _HEIGHT = 300, 48
_GRAPHVIZ = threading.Lock()

Point = tuple[float, float]


class Node(NodeStatus):
    id: str
    """Empty for a machine's start."""
    shape: Shape
    box: tuple[float, float, float, float] | None = None
    """Left, top, width and height."""


class Edge(StoredModel):
    curve: list[Point]
    """A start, and three points for each cubic Bézier segment."""
    tip: Point
    lines: list[str]
    label: Point | None
    dashed: bool


class Graph(StoredModel):
    kind: GraphKind
    size: Point | None = None
    """None if it is too large to draw."""
    nodes: list[Node]
    edges: list[Edge] = []


def laid_out(kind: GraphKind, figure: Figure, statuses: Mapping[str, NodeStatus]) -> Graph:
    blank = NodeStatus(title="")
    nodes = {b.id: Node(id=b.node, shape=b.shape, **dict(statuses.get(b.node, blank))) for b in every(figure.boxes)}
    graph = Graph(kind=kind, nodes=list(nodes.values()))
    if not nodes or len(nodes) + len(figure.arrows) > MAX_PARTS:
        return graph
    labels = [[_short(line) for line in arrow.lines] for arrow in figure.arrows]
    placed = _place(_dot(width := _WIDTHS[kind], figure, labels))
    if float(placed["bb"].split(",")[2]) <= width + 1:  # A single column has room for longer names.
        placed = _place(_dot(width := _COLUMN_WIDTH, figure, labels))
    _, height = graph.size = _point(placed["bb"].split(",", 2)[2])

    def flipped(text: str) -> Point:
        x, y = _point(text)
        return x, round(height - y, 1)

    for found in placed["objects"]:
        node = nodes[found["name"].removeprefix("cluster_")]
        if "bb" in found:
            left, bottom, right, top = map(float, found["bb"].split(","))
            node.box = (left, height - top, right - left, top - bottom)
        else:
            (x, y) = flipped(found["pos"])
            (across, down) = _size(width, node.shape)
            node.box = (x - across / 2, y - down / 2, across, down)
    for found in (found for found in placed.get("edges", []) if found.get("pos", "").startswith("e,")):
        index = int(found["id"])
        (tip, *curve) = map(flipped, found["pos"].removeprefix("e,").split())
        label = flipped(found["lp"]) if "lp" in found else None
        graph.edges.append(
            Edge(curve=curve, tip=tip, lines=labels[index], label=label, dashed=figure.arrows[index].dashed)
        )
    return graph


def _short(line: str) -> str:
    """A short label. Of `COMMAND passes`, the verdict matters more than the command."""
    verdict = line.rpartition(" ")[2]
    long = len(line) > _LABEL_CHARS
    return f"check {verdict}" if long and verdict in ("passes", "fails") else one_line(line, _LABEL_CHARS)


def _size(width: int, shape: Shape) -> tuple[int, int]:
    return _SIZES.get(shape, (width, _HEIGHT))


def _dot(width: int, figure: Figure, labels: list[list[str]]) -> str:
    lines = [
        "graph [compound=true, nodesep=0.22, ranksep=0.36]",
        'node [shape=box, fixedsize=true, label=""]',
        "edge [arrowsize=0.6]",
        *_dot_boxes(width, figure.boxes),
    ]
    leaves = leaves_by_box(figure)
    for index, (arrow, label) in enumerate(zip(figure.arrows, labels, strict=True)):
        settings = [f"id={index}"]
        if label:
            settings.append(f"label={_room(max(map(len, label)) * _CHAR_WIDTH + 10, len(label) * _LINE_HEIGHT)}")
        lines.append(dot_edge(arrow, leaves, settings))
    return "digraph {\n" + "\n".join(lines) + "\n}"


def _dot_boxes(width: int, boxes: list[Box]) -> Iterator[str]:
    for box in boxes:
        if box.within:
            yield from (
                f"subgraph cluster_{box.id} {{ margin=12; label={_room(100, 12)}",
                *_dot_boxes(width, box.within),
                "}",
            )
        else:
            across, down = _size(width, box.shape)
            yield f"{box.id} [width={across / 72:.3f}, height={down / 72:.3f}]"


def _room(width: float, height: float) -> str:
    """An empty label of this size."""
    cell = f'<td fixedsize="true" width="{width:.0f}" height="{height:.0f}"></td>'
    return f'<<table border="0" cellpadding="0" cellspacing="0"><tr>{cell}</tr></table>>'


@lru_cache(maxsize=64)
def _place(dot: str) -> Any:
    with _GRAPHVIZ:
        return json.loads(AGraph(string=dot).draw(format="json0", prog="dot"))


def _point(text: str) -> Point:
    x, y = map(float, text.split(","))
    return x, y
