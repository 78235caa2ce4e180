"""The primitives that run checks: `check` for one command, and `review` for the task's gates."""

from collections.abc import Sequence

from temporalio import workflow

from doggedly.core.checks import ratchet
from doggedly.core.checks.ratchet import GateDecision
from doggedly.core.checks.verification import proof_of
from doggedly.core.goals.graph import Graph
from doggedly.core.setup.advice import cannot_run
from doggedly.core.text import clip
from doggedly.model.errors import SetupError
from doggedly.model.events import CheckStage, Notice
from doggedly.model.payloads.proof import TestChange
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.model.task.validators import PROTECTED, ShellConfig, ShellValidator
from doggedly.workflows.primitives.checkpoints import scope
from doggedly.workflows.primitives.workflow_validators import decide
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.runtime.contention import Overlap
from doggedly.workflows.runtime.kernel import current, demands_proof

_GATES_PER_ACTIVITY = 100
"""Keeps the request and the verdicts well under Temporal's limit on a payload."""
_DIFFS_KEPT = 20
"""Of changes to tests, which the run's state holds until the end."""
_DECIDED_HERE = ("goal_graph", "llm_judge")
"""The types of gate that run no command. They have no baseline, and are not repeated in a clean checkout."""

Found = list[tuple[Gate, Verdict]]


async def check(command: str, *, workspace: Workspace | None = None, timeout: float = 1800) -> Verdict:
    """Runs a shell command on the workspace's commit. Whatever the command changes is thrown away."""
    validator = ShellValidator(id="check", config=ShellConfig(command=command, timeout_seconds=timeout))
    gate = Gate(id="check", validator=validator)
    [(_, verdict)] = await _run([gate], workspace or scope().workspace or Workspace.root(), "attempt", with_output=True)
    return verdict


async def review(
    workspace: Workspace,
    goals: Sequence[Goal] = (),
    *,
    last: bool = False,
    waive: list[str] | None = None,
    decisive: bool = False,
) -> GateDecision:
    """Runs the checks of `goals` and the validators that are due, and rules on the workspace's commit.

    `last` work must pass all that the user wrote, and then pass it again in a clean checkout. `waive` records that a
    person approved the commit, in spite of these gates. Nobody can waive `protected_paths`. `decisive` says that no
    attempt follows this one, so that any failure beside other work is tried again when the run is quiet.
    """
    kernel = current()
    saved, commit, goal = kernel.saved, workspace.commit, goals[0].id if goals else None
    if waive is not None:
        waive = [id for id in waive if id != PROTECTED]
    excused = {*(waive or ())}
    green = [id for id in saved.green or () if id not in excused]
    due = ratchet.due(kernel.task.milestone_validators, sessions=saved.sessions, last=last)
    due = [*ratchet.protection(kernel.task.protected_paths), *(gate for gate in due if gate.id not in excused)]
    users = [gate for gate in (*due, *(_users_goal_gates() if last else ())) if gate.id not in excused]
    users = [gate for gate in users if gate.validator.type not in _DECIDED_HERE]
    own = [gate for gate in ratchet.goal_gates(goals, kernel.task.milestone_validators) if gate.id not in excused]
    in_lane = ratchet.distinct([*own, *(gate for gate in users if gate in due or not gate.validator.clean)])

    changes: dict[str, TestChange] = {}

    async def run(gates: Sequence[Gate], stage: CheckStage) -> Found:
        def prepared(gate: Gate) -> Gate:
            is_final = stage == "final" or (last and not gate.validator.clean)
            return gate.model_copy(update={"prove": is_final, "base": commit if gate.id in changes else ""})

        overlap = Overlap()
        found = await _run(list(map(prepared, gates)), workspace, stage, goal, overlap=overlap)
        failures = ratchet.rule(commit, found, green, last=last).failures if overlap.happened else []
        suspects = ratchet.suspects(found, failures, decisive=decisive)
        found = await _again_when_quiet(found, suspects, workspace, stage, goal)
        found = await _accept_explained(found, changes, workspace, stage, goal)
        return [(gate, verdict) for gate, (_, verdict) in zip(gates, found, strict=True)]

    found = await run(in_lane, "attempt")
    found += [(gate, await decide(gate, workspace, "attempt", goals)) for gate in _of_type(due, "goal_graph")]
    ruling = ratchet.rule(commit, found, green, last=last)
    progress, turned_green = ruling.progress, ratchet.turned_green(found, green)
    if last and ruling.accepted:
        twice = [gate for gate in users if gate.validator.clean]
        once = [(gate, verdict) for gate, verdict in found if gate not in twice and gate in (*due, *users)]
        found = [*await run(ratchet.distinct(twice), "final"), *once]
        ruling = ratchet.rule(commit, found, green, last=True)
    # A judge costs money, so it sees only a commit that nothing else has rejected.
    for gate in _of_type(due, "llm_judge"):
        if ruling.accepted:
            verdict = await decide(gate, workspace, "attempt", goals, [v for _, v in found], whole=last)
            found.append((gate, verdict))
            progress |= verdict.passed and gate.id not in green
            ruling = ratchet.rule(commit, found, green, last=last)
    if last and ruling.accepted:
        saved.proof = proof_of(commit, found, saved.red_at_base)
    ruling.progress, ruling.turned_green, ruling.waived = progress, turned_green, waive
    ruling.test_changes = list(changes.values())
    workspace.ruling = ruling
    return ruling


async def _again_when_quiet(
    found: Found, suspects: Sequence[Gate], workspace: Workspace, stage: CheckStage, goal: str | None
) -> Found:
    """Another lane may have held a port, a file or a database that these gates need."""
    if not suspects or not workflow.patched("check-again-when-quiet"):
        return found
    kernel = current()
    names = ", ".join(ratchet.gate_name(gate.id) for gate in suspects)
    kernel.emit(Notice(at=workflow.now(), text=f"{names} failed beside other work, and runs again once that is done."))
    with kernel.busy():
        async with kernel.contention.exclusive():
            again = {gate.id: verdict for gate, verdict in await _run(suspects, workspace, stage, goal, exclusive=True)}
    return [(gate, again.get(gate.id, verdict)) for gate, verdict in found]


async def _accept_explained(
    found: Found, changes: dict[str, TestChange], workspace: Workspace, stage: CheckStage, goal: str | None
) -> Found:
    """Judges by the commit's own tests where the agent has said why the originals had to change, and notes that."""
    kernel, commit = current(), workspace.commit
    saved, said = kernel.saved, workspace.report.test_changes if workspace.report else ""
    reasons = {gate.id: ratchet.explained(gate, verdict, said, saved.test_changes) for gate, verdict in found}
    gates = [
        gate.model_copy(update={"base": commit}) for gate, _ in found if reasons[gate.id] and gate.id not in changes
    ]
    if not gates or "validator_paused" not in kernel.task.hitl.triggers:
        return found
    again = {gate.id: verdict for gate, verdict in await _run(gates, workspace, stage, goal)}
    for gate, verdict in found:
        if gate.id in again and (again[gate.id].passed or verdict.needs_person):
            changes[gate.id] = TestChange(
                goal=goal,
                gate=gate.id,
                commit=commit,
                before=saved.bases.get(gate.id, kernel.site.origin.base),
                explanation=clip(reasons[gate.id], 1000),
                summary=clip(verdict.summary, 500),
                diff=ratchet.diff_in(verdict) if len(saved.test_changes) < _DIFFS_KEPT else "",
            )
    return [(gate, again[gate.id] if gate.id in again and gate.id in changes else verdict) for gate, verdict in found]


async def try_checks(goals: Sequence[Goal], workspace: Workspace) -> dict[str, Verdict]:
    """Runs the checks of a plan before any work on it. Gives the verdicts by command."""
    gates = ratchet.plan_gates(goals) if demands_proof() and not current().launch.mock else []
    return {verdict.command: verdict for _, verdict in await _run(gates, workspace.fork(), "baseline")}


def allow_failing(gates: Sequence[str]) -> None:
    """From now on, the tests of these gates that fail on the base commit may go on failing."""
    saved = current().saved
    saved.allow_failing = list(dict.fromkeys([*saved.allow_failing, *gates]))


async def check_on_demand(id: str) -> Verdict:
    """Runs one of the task's validators on the run's head."""
    kernel = current()
    [gate] = [Gate(id=id, validator=validator) for validator in kernel.task.milestone_validators if validator.id == id]
    if gate.validator.type in _DECIDED_HERE:
        return await decide(gate, kernel.root, "on_demand")
    [(_, verdict)] = await _run([gate], kernel.root, "on_demand", with_output=True)
    return verdict


async def check_before_action(commit: str, goal: str | None) -> GateDecision:
    """Runs the `before_destructive_action` validators on a snapshot of an agent's files."""
    workspace, validators = Workspace(commit), current().task.milestone_validators
    gates = [Gate(id=v.id, validator=v) for v in validators if v.runs == "before_destructive_action"]
    found = await _run([gate for gate in gates if gate.validator.type not in _DECIDED_HERE], workspace, "attempt", goal)
    found += [
        (gate, await decide(gate, workspace, "attempt")) for gate in gates if gate.validator.type in _DECIDED_HERE
    ]
    return ratchet.rule(commit, found, (), last=False)


async def take_baseline() -> None:
    """Learns which gates pass on the base commit, and finds one that cannot run before anything is spent."""
    kernel = current()
    due = ratchet.due(kernel.task.milestone_validators, sessions=0, last=True)
    found = await _run([gate for gate in due if gate.validator.type not in _DECIDED_HERE], kernel.root, "baseline")
    _require_runnable(found)
    if (trials := ratchet.trial_gates(kernel.task)) and workflow.patched("try-goal-checks"):
        for gate in trials:
            _require_runnable(await _run([gate], kernel.root, "baseline", gate.validator.id))
    kernel.saved.red_at_base = [gate.id for gate, verdict in found if not verdict.passed]
    kernel.saved.green = [gate.id for gate, verdict in found if verdict.passed]


def _require_runnable(found: Found) -> None:
    for _, verdict in found:
        if verdict.missing_program:
            raise SetupError(cannot_run(verdict))


def _of_type(gates: Sequence[Gate], type: str) -> list[Gate]:
    return [gate for gate in gates if gate.validator.type == type]


def _users_goal_gates() -> list[Gate]:
    kernel = current()
    goals = [*Graph(kernel.task.goals or ()).goals.values(), *kernel.saved.goal_checks]
    gates = ratchet.goal_gates(goals, kernel.task.milestone_validators)
    return [gate for gate in gates if gate.id not in kernel.saved.waived]


async def _run(
    gates: Sequence[Gate],
    workspace: Workspace,
    stage: CheckStage,
    goal: str | None = None,
    *,
    with_output: bool = False,
    overlap: Overlap | None = None,
    exclusive: bool = False,
) -> Found:
    kernel = current()
    verdicts: list[Verdict] = []
    commit, clean = workspace.commit, stage == "final"
    for start in range(0, len(gates), _GATES_PER_ACTIVITY):
        batch = [
            ratchet.as_decided(gate, kernel.saved, kernel.site.origin.base)
            for gate in gates[start : start + _GATES_PER_ACTIVITY]
        ]
        with kernel.lanes.take(prefix="clean") if clean else workspace.in_lane() as lane:
            request = CheckRequest(
                site=kernel.site,
                lane=lane,
                commit=commit,
                gates=batch,
                stage=stage,
                head=kernel.saved.head,
                goal=goal,
                mock=kernel.launch.mock,
                with_output=with_output,
            )
            what = {"baseline": "baseline", "final": "clean check"}.get(stage, "check")
            summary = f"{what}: {', '.join(gate.id for gate in batch)}"
            verdicts += await kernel.call(
                "check", request, list[Verdict], summary, overlap=overlap, exclusive=exclusive
            )
    return list(zip(gates, verdicts, strict=True))
