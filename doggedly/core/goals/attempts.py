"""The progress of one goal: its attempts, their rejections, escalation and a person's decisions."""

import itertools
from collections.abc import Callable, Container, Iterable, Sequence

from doggedly.core.checks.ratchet import GateDecision, gate_name
from doggedly.core.goals.graph import Graph
from doggedly.model.base import StoredModel
from doggedly.model.payloads.proof import AgentReport
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import MAX_ID_LENGTH, Goal
from doggedly.model.task.hitl import Trigger
from doggedly.model.task.strategies import Rung

GATE_CHOICES = ("approve", "modify", "re_decompose", "abort")
ALLOW_FAILING = "allow_failing"


class Rejection(StoredModel):
    """Why an attempt was not accepted."""

    reason: str
    failures: list[Verdict] = []
    needs_person: bool = False
    fatal: bool = False
    conflict: bool = False
    """The work could not be merged."""
    unchanged: bool = False
    """The work changes no file."""
    blocked: bool = False
    """The agent says that it cannot go on without a person."""
    plateau: str = ""
    """How the scores have stopped moving, if they have."""
    on_spin: str | None = None
    """What the task says to do, if the attempts or the agent are going round in circles."""


class GoalProgress(StoredModel):
    """A goal that has been begun and is not yet done."""

    commit: str | None = None
    """Its latest attempt. The next one goes on from there."""
    given: str | None = None
    """A commit that the goal exists to bring in. A fresh start begins there, and the goal is never split."""
    attempts: int = 0
    granted: int = 0
    """A rung or a person allowed attempts up to this number."""
    rungs: int = 0
    """How many rungs of the escalation ladder it has climbed."""
    way: int | None = None
    """The rung whose model, agent or strategy is in use."""
    setback: Rejection | None = None
    report: AgentReport | None = None
    """What its agents have said of `commit`."""
    stuck: bool = False
    """It waits for a person."""
    consulted: bool = False
    advice: list[str] = []
    waived: list[str] | None = None
    """Once a person approved the commit: the gates that it is excused from."""
    replan: bool = False
    recheck: bool = False
    """A person has changed a gate, which is to see the same commit again."""

    @property
    def failed_gates(self) -> list[str]:
        return [verdict.gate for verdict in self.setback.failures] if self.setback else []

    @property
    def needs_work(self) -> bool:
        """False if its commit is only to be offered again: once approved, or for the resolver to follow advice."""
        return self.waived is None and not self.recheck and not (self.setback and self.setback.conflict)

    @property
    def choices(self) -> Sequence[str]:
        """The choices of a stuck goal's question. Work that cannot be merged cannot be approved."""
        choices = GATE_CHOICES[1:] if self.setback and self.setback.conflict else GATE_CHOICES
        failures = self.setback.failures if self.setback and not self.setback.unchanged else []
        known = bool(failures) and all(verdict.only_known_failures for verdict in failures)
        offered = (ALLOW_FAILING, *choices) if known else choices
        return tuple(choice for choice in offered if not (self.given and choice == "re_decompose"))

    @property
    def trigger(self) -> Trigger | None:
        """Why a stuck goal needs a person. None if no trigger turns that off."""
        if self.consulted or not self.setback or self.setback.conflict:
            return None
        if self.setback.blocked:
            return "agent_request"
        if self.setback.needs_person:
            return "validator_paused"
        return "spin_detected" if self.setback.on_spin == "terminate_and_hitl" else "subgoal_max_attempts"

    def set_back(
        self, rejection: Rejection, commit: str, allowed: int, ladder: Sequence[Rung] = (), *, may_split: bool = True
    ) -> None:
        """Records a rejection, and decides what follows: a retry, escalation, a new plan or a question."""
        self.commit = commit
        self.setback = rejection
        self.recheck = False
        on_spin = rejection.on_spin
        switches = on_spin == "switch_strategy"
        allowed = self.granted if self.way is not None else max(allowed, self.granted)
        urgent = rejection.needs_person or rejection.conflict or rejection.blocked
        if urgent or self.waived is not None or on_spin == "terminate_and_hitl":
            self.stuck = True
        elif switches and self.rungs >= len(ladder) and may_split and not self.given:
            self.replan = True
        elif self.attempts >= allowed or (switches and self.rungs < len(ladder)):
            self._escalate(ladder)
        if on_spin == "terminate_and_retry" and not self.stuck:
            self.commit = self.given

    def not_split(self, why: str, ladder: Sequence[Rung]) -> None:
        assert self.setback
        self.replan = False
        self.setback.reason = f"{self.setback.reason}, and it could not be split: {why}"
        self._escalate(ladder)

    def decide(self, choice: str, text: str | None) -> None:
        """Applies a person's choice, other than `abort`."""
        self.stuck = False
        self.consulted = True
        self.replan = choice == "re_decompose"
        if text:
            self.advice.append(text)
        if choice == "approve":
            self.waived = [*(self.waived or []), *self.failed_gates]
        elif choice == ALLOW_FAILING:
            self.recheck = True
        else:
            self.waived = None
            self.granted = self.attempts + 1

    def _escalate(self, ladder: Sequence[Rung]) -> None:
        while self.given and self.rungs < len(ladder) and ladder[self.rungs].split:
            self.rungs += 1
        if self.rungs >= len(ladder):
            self.stuck = True
        elif ladder[self.rungs].split:
            self.replan = True
        else:
            self.way = self.rungs
            self.granted = self.attempts + ladder[self.rungs].attempts
        if not self.stuck:
            self.rungs += 1


def rejection_of(decision: GateDecision, agent_error: str | None) -> Rejection | None:
    """The rejection of an attempt, or None if it is to be accepted.

    When the agent itself failed, gates that merely stayed green show nothing, so some check must show progress.
    """
    agent_error = " ".join((agent_error or "").split())
    if decision.accepted:
        return Rejection(reason=agent_error) if agent_error and not decision.progress else None
    rest = decision.failures[5:]
    listed = [gate_name(verdict.gate) for verdict in decision.failures[:5]]
    if rest:
        listed.append(f"{len(rest)} more")
    *most, final = listed
    names = f"{', '.join(most)} and {final}" if most else final
    where = " in a clean checkout" if all(verdict.clean for verdict in decision.failures) else ""
    return Rejection(
        reason=f"{names} failed{where}" + (f", after {agent_error}" if agent_error else ""),
        failures=decision.failures[:5] + [verdict.model_copy(update={"output": ""}) for verdict in rest],
        needs_person=decision.action == "ask",
        fatal=decision.action == "abort",
    )


def blockage(report: AgentReport | None) -> Rejection | None:
    if report is None or report.outcome != "blocked":
        return None
    return Rejection(
        reason=f"the agent is blocked: {' '.join(report.summary.split()) or 'it gave no reason'}", blocked=True
    )


def idleness(decision: GateDecision, report: AgentReport | None) -> Rejection | None:
    """The rejection of work that the gates accept and that changes no file, unless that is explained."""
    if decision.turned_green or decision.waived is not None or (report and report.outcome == "nothing_to_do"):
        return None
    return Rejection(reason="it changed no file, and turned no check green")


def parts_of(whole: str, plan: Sequence[Goal], taken: Container[str]) -> list[Goal]:
    """A planner's goals as the children of `whole`, under ids that cannot clash with the rest of the graph."""
    goals = Graph(plan).goals
    free = (name for n in itertools.count(1) if (name := f"{whole[: MAX_ID_LENGTH - 6]}.{n}") not in taken)
    ids = dict(zip(goals, free, strict=False))
    parts = renamed(goals.values(), ids.__getitem__)
    return [
        part.model_copy(update={"name": goal.title, "parent_id": part.parent_id or whole})
        for goal, part in zip(goals.values(), parts, strict=True)
    ]


def renamed(goals: Iterable[Goal], name: Callable[[str], str]) -> list[Goal]:
    """A flat list of goals under other ids."""
    return [
        goal.model_copy(
            update={
                "id": name(goal.id),
                "parent_id": goal.parent_id and name(goal.parent_id),
                "depends_on": [name(other) for other in goal.depends_on],
            }
        )
        for goal in goals
    ]
