"""Pairs each tool call with its result."""

from dataclasses import dataclass

from doggedly.core.spin.calls import Call, read_call
from doggedly.core.spin.results import UNKNOWN, Result, read_result
from doggedly.model.agents import Step

MAX_OPEN_CALLS = 64
FIRST_OPEN_CALLS = 1
"""The limit until the first result, since some agents report none."""


@dataclass(slots=True)
class Move:
    call: Call
    result: Result
    turn: int
    """Calls that were made together share a turn: none of them could learn from another's result."""

    @property
    def key(self) -> int:
        return hash((self.call.key, self.result.key))


class Pairing:
    def __init__(self) -> None:
        self._open: dict[str | None, Move] = {}
        self._turn = 0
        self._reports_results = False
        self.editing = False
        """Whether the latest call is an edit that shows its text."""

    def feed(self, step: Step) -> Move | None:
        """The move that this step completes."""
        if step.type == "tool_call":
            return self._call(step)
        if step.type not in ("observation", "error"):
            return None
        self._reports_results |= step.type == "observation"
        self._turn += 1
        move = self._open.pop(step.call_id, None)
        if move:
            move.result = read_result(step, move.call)
        return move

    def _call(self, step: Step) -> Move | None:
        """Gives up an open call, with its result unknown, once none can be expected."""
        given_up = self._open.pop(step.call_id, None)
        if not given_up and len(self._open) >= (MAX_OPEN_CALLS if self._reports_results else FIRST_OPEN_CALLS):
            given_up = self._open.pop(next(iter(self._open)))
        if given_up:
            self._turn += 1
        call = read_call(step)
        self._open[step.call_id] = Move(call, UNKNOWN, self._turn)
        self.editing = call.edit is not None
        return given_up
