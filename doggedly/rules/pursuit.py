"""The course of one goal: attempts, setbacks and a person's decisions."""

import itertools
from collections.abc import Container, Sequence

from doggedly.model.base import Record
from doggedly.model.checks import Verdict
from doggedly.model.goals import MAX_ID_LENGTH, Goal
from doggedly.model.hitl import Trigger
from doggedly.rules.goals import Graph
from doggedly.rules.ratchet import Ruling, gate_name

GATE_CHOICES = ("approve", "modify", "re_decompose", "abort")


class Setback(Record):
    """Why an attempt was not accepted."""

    reason: str
    failures: list[Verdict] = []
    needs_person: bool = False
    fatal: bool = False
    plateau: str = ""
    """How the scores have stopped moving, if they have."""
    on_spin: str | None = None
    """What the task says to do, if the attempts or the agent are going round in circles."""


class Pursuit(Record):
    """A goal that has been begun and is not yet done."""

    commit: str | None = None
    """Its latest attempt. The next one goes on from there."""
    attempts: int = 0
    granted: int = 0
    """A person allowed attempts up to this number."""
    setback: Setback | None = None
    stuck: bool = False
    """It waits for a person."""
    advice: list[str] = []
    waived: list[str] | None = None
    """Once a person approved the commit: the gates that it is excused from."""
    replan: bool = False

    @property
    def trigger(self) -> Trigger | None:
        """Why a stuck goal needs a person. None if one has taken it in hand already."""
        if self.waived is not None or self.granted or not self.setback:
            return None
        if self.setback.needs_person:
            return "validator_paused"
        return "spin_detected" if self.setback.on_spin == "terminate_and_hitl" else "subgoal_max_attempts"

    def set_back(self, setback: Setback, commit: str, allowed: int, *, may_split: bool = True) -> None:
        self.commit, self.setback = commit, setback
        asks = setback.needs_person or self.waived is not None or setback.on_spin == "terminate_and_hitl"
        self.replan = setback.on_spin == "switch_strategy" and may_split and not asks
        self.stuck = asks or (self.attempts >= max(allowed, self.granted) and not self.replan)
        if setback.on_spin == "terminate_and_retry" and not self.stuck:
            self.commit = None

    def decide(self, choice: str, text: str | None) -> None:
        """Applies a person's choice, other than `abort`."""
        self.stuck, self.replan = False, choice == "re_decompose"
        if text:
            self.advice.append(text)
        if choice == "approve":
            failed = [verdict.gate for verdict in self.setback.failures] if self.setback else []
            self.waived = [*(self.waived or []), *failed]
        else:
            self.waived, self.granted = None, self.attempts + 1


def setback_of(ruling: Ruling, agent_error: str | None) -> Setback | None:
    """None if the attempt is to be accepted.

    When the agent itself failed, gates that merely stayed green show nothing, so some check must show progress.
    """
    if ruling.accepted:
        return Setback(reason=agent_error) if agent_error and not ruling.progress else None
    rest = ruling.failures[5:]
    *most, final = [gate_name(verdict.gate) for verdict in ruling.failures[:5]] + [f"{len(rest)} more"] * bool(rest)
    names = f"{', '.join(most)} and {final}" if most else final
    where = " in a clean checkout" if all(verdict.clean for verdict in ruling.failures) else ""
    return Setback(
        reason=f"{names} failed{where}" + (f", after {agent_error}" if agent_error else ""),
        failures=ruling.failures[:5] + [verdict.model_copy(update={"output": ""}) for verdict in rest],
        needs_person=ruling.action == "ask",
        fatal=ruling.action == "abort",
    )


def parts_of(whole: str, plan: Sequence[Goal], taken: Container[str]) -> list[Goal]:
    """A planner's goals as the children of `whole`, under ids that cannot clash with the rest of the graph."""
    goals = Graph(plan).goals
    free = (name for n in itertools.count(1) if (name := f"{whole[: MAX_ID_LENGTH - 6]}.{n}") not in taken)
    ids = dict(zip(goals, free, strict=False))
    return [
        goal.model_copy(
            update={
                "id": ids[id],
                "name": goal.title,
                "parent_id": ids[goal.parent_id] if goal.parent_id else whole,
                "depends_on": [ids[other] for other in goal.depends_on],
            }
        )
        for id, goal in goals.items()
    ]
