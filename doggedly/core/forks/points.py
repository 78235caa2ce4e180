"""The accepted points of a run, and which one a person means."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from doggedly.core.text import one_line
from doggedly.model.errors import InputError
from doggedly.model.events import (
    CommitsSigned,
    Event,
    GoalsPlanned,
    RunFollowedUp,
    RunForked,
    RunPrepared,
    SessionEnded,
    SessionStarted,
    WorkAccepted,
)
from doggedly.model.payloads.forks import Point

TYPES = (
    "run.prepared",
    "run.forked",
    "run.followed_up",
    "commits.signed",
    "goals.planned",
    "session.started",
    "session.ended",
    "work.accepted",
)
_LISTED = 30
_SHORTEST_PREFIX = 4


def points(events: Iterable[Event]) -> list[Point]:
    """The base, which has all that was planned before the first worker began, and then each acceptance."""
    found: list[Point] = []
    numbers: dict[str, int] = {}
    writers: set[str] = set()
    by_commit: dict[str | None, str] = {}
    by_goal: dict[str | None, str] = {}
    for event in events:
        match event:
            case RunPrepared():
                found = [Point(commit=event.origin.base, cursor=event.cursor, at=event.at, base=True)]
            case RunForked():
                found[0].commit, found[0].cursor, found[0].overridden = event.commit, event.cursor, event.overridden
            case RunFollowedUp() if event.commit != found[-1].commit:
                found.append(
                    Point(commit=event.commit, cursor=event.cursor, at=event.at, overridden=found[-1].overridden)
                )
            case CommitsSigned():
                found[-1].commit = event.commit
            case GoalsPlanned() if len(found) == 1 and not writers:
                found[0].cursor = event.cursor
            case SessionStarted():
                numbers.setdefault(event.session, len(numbers) + 1)
                if event.role in ("worker", "resolver"):
                    writers.add(event.session)
            case SessionEnded() if event.session in writers:
                by_commit[event.commit] = by_goal[event.goal] = event.session
            case WorkAccepted():
                point = Point(commit=event.commit, cursor=event.cursor, at=event.at, goal=event.goal)
                point.session = by_commit.get(event.commit) or by_goal.get(event.goal)
                point.number = numbers.get(point.session or "")
                point.overridden = event.overridden or found[-1].overridden
                _add(found, point, is_batched=event.own_commit is not None)
    return found


def _add(found: list[Point], point: Point, *, is_batched: bool) -> None:
    """Goals that were adopted at once are all done at each one's point."""
    for other in takewhile(lambda other: is_batched and other.commit == point.commit, reversed(found)):
        other.cursor = point.cursor
    found.append(point)


def choose(run: str, found: Sequence[Point], wanted: str) -> Point:
    """The point that `--at` names. A goal or a commit that was accepted more than once stands for the last time."""
    word = wanted.strip().casefold()
    named = [point for point in found if word in _names(point)]
    if exact := [point for point in named if point.goal == wanted.strip()] or named:
        return exact[-1]
    fitting = {
        name: point
        for point in found
        for name in (point.commit, point.session or "", (point.session or "").removeprefix("sess-"))
        if len(word) >= _SHORTEST_PREFIX and name.startswith(word)
    }
    if len(fitting) == 1:
        return next(iter(fitting.values()))
    problem = "several accepted points that fit" if fitting else "no accepted point"
    more = f"\n`doggedly fork {run} --list` has all {len(found):,}." if len(found) > _LISTED else ""
    rows = "".join(f"\n  {row}" for row in listing(found[-_LISTED:]))
    raise InputError(f"run {run} has {problem} {one_line(wanted, 64)!r}. Give --at one of these:{rows}{more}")


def _names(point: Point) -> set[str]:
    names = ("base" if point.base else "", point.number, point.session, point.goal, point.commit)
    return {str(name).casefold() for name in names if name}


def listing(found: Sequence[Point]) -> list[str]:
    rows = [("AT", "SESSION", "GOAL", "COMMIT", "")]
    for point in found:
        at = "base" if point.base else str(point.number or "-")
        note = "overridden" if point.overridden else ""
        rows.append((at, point.session or "-", one_line(point.goal or "-"), point.commit[:8], note))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
