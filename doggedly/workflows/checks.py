"""The primitives that run checks: `check` for one command, and `review` for the task's gates."""

from collections.abc import Sequence

from temporalio import workflow

from doggedly.model.checks import Verdict
from doggedly.model.errors import SetupError
from doggedly.model.events import CheckStage, Notice
from doggedly.model.goals import Goal
from doggedly.model.requests import CheckRequest, Gate
from doggedly.model.run import Proof
from doggedly.model.validators import PROTECTED, ShellConfig, ShellValidator
from doggedly.rules import ratchet
from doggedly.rules.goal_check import flatten
from doggedly.rules.goals import Graph
from doggedly.rules.ratchet import Ruling
from doggedly.rules.setup.advice import cannot_run
from doggedly.workflows.contention import Overlap
from doggedly.workflows.flow import here
from doggedly.workflows.judging import decide
from doggedly.workflows.kernel import current
from doggedly.workflows.workspace import Workspace

_GATES_PER_ACTIVITY = 100
"""Keeps the request and the verdicts well under Temporal's limit on a payload."""
_DECIDED_HERE = ("goal_graph", "llm_judge")
"""The types of gate that run no command. They have no baseline, and are not repeated in a clean checkout."""

Found = list[tuple[Gate, Verdict]]


async def check(command: str, *, workspace: Workspace | None = None, timeout: float = 1800) -> Verdict:
    """Runs a shell command on the workspace's commit. Whatever the command changes is thrown away."""
    validator = ShellValidator(id="check", config=ShellConfig(command=command, timeout_seconds=timeout))
    gate = Gate(id="check", validator=validator)
    [(_, verdict)] = await _run([gate], workspace or here().workspace or Workspace.root(), "attempt", with_output=True)
    return verdict


async def review(
    workspace: Workspace,
    goals: Sequence[Goal] = (),
    *,
    last: bool = False,
    waive: list[str] | None = None,
    decisive: bool = False,
) -> Ruling:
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
    own = [gate for gate in ratchet.goal_gates(goals, _unguarded) if gate.id not in excused]
    in_lane = ratchet.distinct([*own, *(gate for gate in users if gate in due or not gate.validator.clean)])

    async def run(gates: Sequence[Gate], stage: CheckStage) -> Found:
        overlap = Overlap()
        found = await _run(gates, workspace, stage, goal, overlap=overlap)
        failures = ratchet.rule(commit, found, green, last=last).failures if overlap.happened else []
        return await _again_when_quiet(
            found, ratchet.suspects(found, failures, decisive=decisive), workspace, stage, goal
        )

    found = await run(in_lane, "attempt")
    found += [(gate, await decide(gate, workspace, "attempt", goals)) for gate in _of_type(due, "goal_graph")]
    ruling = ratchet.rule(commit, found, green, last=last)
    progress = ruling.progress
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
        saved.proof = Proof(commit=commit, verified=ratchet.verifies(found))
    ruling.progress, ruling.waived = progress, waive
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


async def vet(commit: str, goal: str | None) -> Ruling:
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
    kernel.saved.green = [gate.id for gate, verdict in found if verdict.passed]


def _require_runnable(found: Found) -> None:
    for _, verdict in found:
        if verdict.missing_program:
            raise SetupError(cannot_run(verdict))


def _of_type(gates: Sequence[Gate], type: str) -> list[Gate]:
    return [gate for gate in gates if gate.validator.type == type]


def _has_suite() -> bool:
    return any(validator.type == "test_suite" for validator in current().task.milestone_validators)


def _unguarded(goal: Goal) -> bool:
    """Whether the user's own check is all that watches over the tests."""
    return not _has_suite() and any(entry.goal.id == goal.id for entry in flatten(current().task.goals or []))


def _users_goal_gates() -> list[Gate]:
    kernel = current()
    goals = [*Graph(kernel.task.goals or ()).goals.values(), *kernel.saved.goal_checks]
    gates = ratchet.goal_gates(goals, lambda goal: not _has_suite())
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
