"""A drawing, before it has a format. Ids are our own, and only labels hold what a user wrote."""

from dataclasses import dataclass, field
from typing import Literal

Shape = Literal["work", "person", "action", "wait", "end", "start", "group"]
Tone = Literal["plain", "good", "bad", "active"]

FILLS: dict[Tone, str] = {"plain": "#f3f4f6", "good": "#c9f0d4", "bad": "#fbd0d0", "active": "#fde9a9"}


@dataclass(frozen=True)
class Box:
    id: str
    lines: list[str]
    shape: Shape
    tone: Tone = "plain"
    within: list["Box"] = field(default_factory=list)
    """Of a group, which is never empty."""
    node: str = ""
    """The goal or the dotted state that it stands for."""


@dataclass(frozen=True)
class Arrow:
    source: str
    target: str
    lines: list[str] = field(default_factory=list)
    dashed: bool = False


@dataclass(frozen=True)
class Figure:
    boxes: list[Box]
    arrows: list[Arrow]


def every(boxes: list[Box]) -> list[Box]:
    return [each for box in boxes for each in (box, *every(box.within))]
