"""The four layers that read tool calls. Each counts, for the latest move, how far its pattern has gone."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from typing import ClassVar

from doggedly.core.spin.moves import Move
from doggedly.core.spin.results import UNKNOWN
from doggedly.model.task.spin import Layer

SHOWN_CALLS = 8


class SpinLayer(ABC):
    layer: ClassVar[Layer]

    def __init__(self, soft: int, hard: int, window: int) -> None:
        self.soft, self.hard, self.window = soft, hard, window
        self.forget()

    @abstractmethod
    def forget(self) -> None:
        """Starts afresh, since the same calls may now give other results."""

    @abstractmethod
    def count(self, move: Move) -> int: ...

    @abstractmethod
    def describe(self, count: int) -> str:
        """What the latest count was of."""


class ExactLoop(SpinLayer):
    """The same call gives the same result, and every move in between is a repeat too."""

    layer = "exact_loop"

    def forget(self) -> None:
        self._moves: deque[Move] = deque(maxlen=self.window)
        self._keys: deque[int] = deque(maxlen=self.window)
        self._repeats = 0

    def count(self, move: Move) -> int:
        self._repeats = self._repeats + 1 if move.key in self._keys else 0
        self._moves.append(move)
        self._keys.append(move.key)
        if not self._repeats:
            return 1
        moves = list(self._moves)
        # A cycle's first round is made of new moves, and belongs to the loop all the same.
        start = max(len(moves) - self._repeats, 0)
        cycle = {other.key for other in moves[start:]}
        while start and moves[start - 1].key in cycle:
            start -= 1
        return len({other.turn for other in moves[start:] if other.key == move.key})

    def describe(self, count: int) -> str:
        *earlier, last = self._moves
        before = max(index for index, move in enumerate(earlier) if move.key == last.key)
        cycle = [*earlier[before + 1 :], last]
        what = "This call was made" if len(cycle) == 1 else f"This cycle of {len(cycle)} calls was run"
        return f"{what} {count} times, and nothing changed:\n{_listed(cycle)}"


class EditRevert(SpinLayer):
    """One change to a file is undone and redone, whatever happens in between."""

    layer = "edit_revert"

    def __init__(self, soft: int, hard: int, window: int) -> None:
        super().__init__(soft, hard, window)
        # The window is of reversals. The text that the oldest went back to lies up to two calls before it.
        self._changes: deque[tuple[str, int | None, int, Move] | None] = deque(maxlen=window + 2)
        self._flips: list[Move] = []

    def forget(self) -> None:
        """Waiting does not excuse a reversal."""

    def count(self, move: Move) -> int:
        edit = move.call.edit
        if edit is None or move.result.error is not None:
            self._changes.append(None)
            return 0
        earlier = [change for change in self._changes if change and change[0] == edit.path]
        old = earlier[-1][2] if edit.old is None and earlier else edit.old
        self._changes.append((edit.path, old, edit.new, move))
        self._flips, undone = [move], (edit.new, old)
        for _, before, after, other in reversed(earlier):
            if (before, after) == undone and before != after:
                self._flips.append(other)
                undone = (after, before)
        return len(self._flips) - 1

    def describe(self, count: int) -> str:
        return f"One change was undone or redone {count} times:\n{_listed(reversed(self._flips[:2]))}"


class SameError(SpinLayer):
    """Calls meet the same error.

    A new edit starts the count again. As not every edit can be told from its call, a call that is run again after
    anything new has worked does not count either.
    """

    layer = "bucketed_hash"

    def forget(self) -> None:
        self._moves: deque[Move] = deque(maxlen=self.window)
        self._met: list[Move] = []

    def count(self, move: Move) -> int:
        self._moves.append(move)
        if move.result.error is None:
            return 0
        self._met = []
        known: set[int] = set()
        changed = False
        for other in self._moves:
            if other.result.error == move.result.error:
                if not (changed and other.call.key in known):
                    self._met.append(other)
                changed = False
            elif other.result.error is None and other.call.key not in known:
                changed = True
                if other.call.edit:
                    self._met.clear()
            known.add(other.call.key)
        return len({other.turn for other in self._met}) if _varied(self._met) else 0

    def describe(self, count: int) -> str:
        return f"These calls met the same error {count} times:\n{_listed(self._met)}"


class Thrashing(SpinLayer):
    """Call after call, in any order, repeats a move, meets a known error, or searches and finds what was known."""

    layer = "tool_thrashing"

    def forget(self) -> None:
        self._known: deque[int] = deque(maxlen=self.window)
        self._idle: deque[Move] = deque(maxlen=self.hard)

    def count(self, move: Move) -> int:
        key = move.key if move.result.error is None else move.result.error
        if move.call.searches and move.result is not UNKNOWN:
            key = move.result.key
        if key not in self._known:
            self._idle.clear()
            if move.call.edit and move.result.error is None:
                self._known.clear()  # That a check still gives its old result is news.
        elif not self._idle or self._idle[-1].turn != move.turn:
            self._idle.append(move)
        self._known.append(key)
        return len(self._idle) if _varied(self._idle) else 0

    def describe(self, count: int) -> str:
        return f"{count} calls in a row brought nothing new:\n{_listed(self._idle)}"


def _varied(moves: Iterable[Move]) -> bool:
    """One move over and over is left to `ExactLoop`, so that its thresholds alone decide."""
    return len({move.key for move in moves}) > 1


def _listed(moves: Iterable[Move]) -> str:
    lines = list(dict.fromkeys(map(_in_words, moves)))
    rest = [f"- and {len(lines) - SHOWN_CALLS} more"] if len(lines) > SHOWN_CALLS else []
    return "\n".join([*lines[:SHOWN_CALLS], *rest])


def _in_words(move: Move) -> str:
    result = _shortened(move.result.text)
    return f"- {_shortened(move.call.text)}" + (f" -> {result}" if result else "")


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 160 else f"{text[:79]}…{text[-80:]}"
