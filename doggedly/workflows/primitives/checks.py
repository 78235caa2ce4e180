"""The primitives that hold work against the task's gates: `review`, `try_checks` and the baseline."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Self

from doggedly.core.checks import ratchet
from doggedly.core.checks.ratchet import GateDecision
from doggedly.core.goals.graph import Graph
from doggedly.core.setup.advice import cannot_run
from doggedly.core.text import clip
from doggedly.model.errors import SetupError
from doggedly.model.events import CheckStage
from doggedly.model.payloads.proof import TestChange
from doggedly.model.payloads.requests import Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.validators import PROTECTED
from doggedly.workflows.primitives.base_workspace import foreseen, note_decision
from doggedly.workflows.primitives.gates import Found, decide_in_workflow, in_activity, run_gates
from doggedly.workflows.primitives.warm_up import warming_clean_checkout
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.runtime import patches
from doggedly.workflows.runtime.contention import Overlap
from doggedly.workflows.runtime.kernel import current

_DIFFS_KEPT = 20
"""Of changes to tests, which the run's state holds until the end."""


async def review(
    workspace: Workspace,
    goals: Sequence[Goal] = (),
    *,
    last: bool = False,
    waive: list[str] | None = None,
    decisive: bool = False,
) -> GateDecision:
    """Runs the checks of `goals` and the validators that are due, and decides on the workspace's commit.

    `last` work must pass all that the user wrote, and then pass it again in a clean checkout. `waive` records that a
    person approved the commit, in spite of these gates. Nobody can waive `protected_paths`. `decisive` says that no
    attempt follows this one, so that any failure beside other work is tried again when the run is quiet.
    """
    due = _Due.on(goals, last=last, waive=waive)
    return await _review(
        workspace, goals, due, _GateRuns(workspace, goals[0].id if goals else None, due, decisive=decisive)
    )


async def review_together(workspace: Workspace, goals: Sequence[Goal], *, last: bool) -> GateDecision:
    """For the work of several goals. A failure is nobody's yet, so it gets no second chance."""
    due = _Due.on(goals, last=last)
    return await _review(workspace, goals, due, _GateRuns(workspace, None, due, second_chances=False))


async def review_ahead(workspace: Workspace, goals: Sequence[Goal], together: GateDecision, *, last: bool) -> None:
    """Finds the verdicts of a `review` that is to come, while others are found beside it.

    A failure is kept only if that cannot be its cause: it is plainly the work's own, and `together` had it too.
    """
    due = _Due.on(goals, last=last)
    runs = _GateRuns(workspace, goals[0].id, due, second_chances=False)
    found = await runs.run(due.in_lane, "attempt")
    failures = ratchet.decide(workspace.commit, found, due.green, last=last).failures
    is_certain = all(ratchet.is_part_of(failure, together) for failure in failures)
    if is_certain and not ratchet.suspects(found, failures, decisive=False):
        foreseen(workspace).update({f"{verdict.commit} {gate.id}": verdict for gate, verdict in found})


@dataclass(frozen=True)
class _Due:
    """The gates of one review."""

    last: bool
    waived: list[str] | None
    green: list[str]
    validators: list[Gate]
    users: list[Gate]
    """Those that run in an activity and that the user wrote."""
    in_lane: list[Gate]

    @classmethod
    def on(cls, goals: Sequence[Goal], *, last: bool, waive: list[str] | None = None) -> Self:
        kernel = current()
        validators = kernel.task.milestone_validators
        if waive is not None:
            waive = [id for id in waive if id != PROTECTED]
        excused = {*(waive or ())}
        green = [id for id in kernel.acceptance.green if id not in excused]
        due = ratchet.due(validators, sessions=kernel.calls.worker_sessions, last=last)
        due = [*ratchet.protection(kernel.task.protected_paths), *(gate for gate in due if gate.id not in excused)]
        users = in_activity([gate for gate in (*due, *(_users_goal_gates() if last else ())) if gate.id not in excused])
        own = [gate for gate in ratchet.goal_gates(goals, validators) if gate.id not in excused]
        in_lane = ratchet.distinct([*own, *(gate for gate in users if gate in due or not gate.validator.clean)])
        return cls(last, waive, green, due, users, in_lane)


async def _review(workspace: Workspace, goals: Sequence[Goal], gates: _Due, runs: "_GateRuns") -> GateDecision:
    kernel, commit = current(), workspace.commit
    last, green, due, users = gates.last, gates.green, gates.validators, gates.users
    in_workflow = [gate for gate in due if gate.validator.in_workflow]
    twice = [gate for gate in users if gate.validator.clean] if last else []

    async with warming_clean_checkout(commit) if twice else nullcontext():
        found = await runs.run(gates.in_lane, "attempt")
    for gate in in_workflow:
        if not gate.validator.needs_judge:
            found.append((gate, await decide_in_workflow(gate, workspace, "attempt", goals)))
    decision = ratchet.decide(commit, found, green, last=last)
    progress, turned_green = decision.progress, ratchet.turned_green(found, green)
    if last and decision.accepted:
        once = [(gate, verdict) for gate, verdict in found if gate not in twice and gate in (*due, *users)]
        found = [*await runs.run(ratchet.distinct(twice), "final"), *once]
        decision = ratchet.decide(commit, found, green, last=True)
    # A judge costs money, so it sees only a commit that nothing else has rejected.
    for gate in in_workflow:
        if gate.validator.needs_judge and decision.accepted:
            evidence = [verdict for _, verdict in found]
            verdict = await decide_in_workflow(gate, workspace, "attempt", goals, evidence, whole=last)
            found.append((gate, verdict))
            progress |= verdict.passed and gate.id not in green
            decision = ratchet.decide(commit, found, green, last=last)
    if last and decision.accepted:
        kernel.acceptance.note_final_verdicts(commit, found)
    decision.progress = progress
    decision.turned_green = turned_green
    decision.waived = gates.waived
    decision.test_changes = list(runs.test_changes.values())
    note_decision(workspace, decision)
    return decision


class _GateRuns:
    """The runs of one review's gates, with their second chances: when the run is quiet, and for explained changes."""

    def __init__(
        self, workspace: Workspace, goal: str | None, due: _Due, *, decisive: bool = False, second_chances: bool = True
    ) -> None:
        self._workspace = workspace
        self._commit = workspace.commit
        self._goal = goal
        self._green = due.green
        self._last = due.last
        self._second_chances = second_chances
        self._decisive = decisive
        self.test_changes: dict[str, TestChange] = {}

    async def run(self, gates: Sequence[Gate], stage: CheckStage) -> Found:
        overlap = Overlap()
        prepared = [self._prepared(gate, stage) for gate in gates]
        ahead = foreseen(self._workspace) if stage == "attempt" else {}
        found = [(gate, ahead.pop(key)) for gate in prepared if (key := f"{self._commit} {gate.id}") in ahead]
        overlap.happened = len(found) == len(prepared)
        if not overlap.happened:
            found = await run_gates(prepared, self._workspace, stage, self._goal, overlap=overlap)
        if self._second_chances:
            found = await self._with_second_chances(found, stage, overlap)
        return [(gate, verdict) for gate, (_, verdict) in zip(gates, found, strict=True)]

    async def _with_second_chances(self, found: Found, stage: CheckStage, overlap: Overlap) -> Found:
        failures = (
            ratchet.decide(self._commit, found, self._green, last=self._last).failures if overlap.happened else []
        )
        found = await self._again_when_quiet(found, ratchet.suspects(found, failures, decisive=self._decisive), stage)
        return await self._accept_explained(found, stage)

    def _prepared(self, gate: Gate, stage: CheckStage) -> Gate:
        is_last_run = stage == "final" or (self._last and not gate.validator.clean)
        base = self._commit if gate.id in self.test_changes else ""
        return gate.model_copy(update={"prove": is_last_run, "base": base})

    async def _again_when_quiet(self, found: Found, suspects: Sequence[Gate], stage: CheckStage) -> Found:
        """Another lane may have held a port, a file or a database that these gates need."""
        if not (suspects and patches.checks_again_when_quiet()):
            return found
        kernel = current()
        names = ", ".join(ratchet.gate_name(gate.id) for gate in suspects)
        kernel.events.log(f"{names} failed beside other work, and runs again once that is done.")
        with kernel.quiescence.busy():
            async with kernel.activities.contention.exclusive():
                repeated = await run_gates(suspects, self._workspace, stage, self._goal, exclusive=True)
        again = {gate.id: verdict for gate, verdict in repeated}
        return [(gate, again.get(gate.id, verdict)) for gate, verdict in found]

    async def _accept_explained(self, found: Found, stage: CheckStage) -> Found:
        """Judges by the commit's own tests where the agent has said why the originals had to change, and notes that."""
        kernel, changes, report = current(), self.test_changes, self._workspace.report
        acceptance, said = kernel.acceptance, report.test_changes if report else ""
        reasons = {gate.id: ratchet.explained(gate, verdict, said, acceptance.test_changes) for gate, verdict in found}
        explained = [gate for gate, _ in found if reasons[gate.id] and gate.id not in changes]
        if not explained or "validator_paused" not in kernel.task.hitl.triggers:
            return found
        rebased = [gate.model_copy(update={"base": self._commit}) for gate in explained]
        again = {gate.id: verdict for gate, verdict in await run_gates(rebased, self._workspace, stage, self._goal)}
        for gate, verdict in found:
            if gate.id in again and (again[gate.id].passed or verdict.needs_person):
                changes[gate.id] = TestChange(
                    goal=self._goal,
                    gate=gate.id,
                    commit=self._commit,
                    before=acceptance.base_of(gate.id, kernel.start.origin.base),
                    explanation=clip(reasons[gate.id], 1000),
                    summary=clip(verdict.summary, 500),
                    diff=ratchet.diff_in(verdict) if len(acceptance.test_changes) < _DIFFS_KEPT else "",
                )
        return [(gate, again.get(gate.id, verdict) if gate.id in changes else verdict) for gate, verdict in found]


async def try_checks(goals: Sequence[Goal], workspace: Workspace) -> dict[str, Verdict]:
    """Runs the checks of a plan before any work on it. Gives the verdicts by command."""
    gates = ratchet.plan_gates(goals) if patches.demands_proof() and not current().options.mock else []
    return {verdict.command: verdict for _, verdict in await run_gates(gates, workspace.fork(), "baseline")}


def allow_failing(gates: Sequence[str]) -> None:
    """From now on, the tests of these gates that fail on the base commit may go on failing."""
    current().acceptance.allow_failing(gates)


async def check_on_demand(id: str) -> Verdict:
    """Runs one of the task's validators on the run's head."""
    [gate] = [Gate(id=id, validator=each) for each in current().task.milestone_validators if each.id == id]
    if gate.validator.in_workflow:
        return await decide_in_workflow(gate, Workspace.root(), "on_demand")
    [(_, verdict)] = await run_gates([gate], Workspace.root(), "on_demand", with_output=True)
    return verdict


async def take_baseline(commit: str | None) -> None:
    """Learns which gates pass on the head or on `commit`, and finds one that cannot run before anything is spent."""
    kernel, root = current(), Workspace.root().fork(commit) if commit else Workspace.root()
    due = ratchet.due(kernel.task.milestone_validators, sessions=0, last=True)
    found = await run_gates(in_activity(due), root, "baseline")
    _require_runnable(found)
    if (trials := ratchet.trial_gates(kernel.task)) and patches.tries_goal_checks():
        for gate in trials:
            _require_runnable(await run_gates([gate], root, "baseline", gate.validator.id))
    kernel.acceptance.note_baseline(found)


def _require_runnable(found: Found) -> None:
    for _, verdict in found:
        if verdict.missing_program:
            raise SetupError(cannot_run(verdict))


def _users_goal_gates() -> list[Gate]:
    kernel = current()
    goals = [*Graph(kernel.task.goals or ()).goals.values(), *kernel.acceptance.inherited_goal_checks]
    waived = kernel.acceptance.waived
    return [gate for gate in ratchet.goal_gates(goals, kernel.task.milestone_validators) if gate.id not in waived]
