"""The primitives that run checks: `check` for one command, and `review` for the task's gates."""

from collections.abc import Sequence

from doggedly.model.checks import Verdict
from doggedly.model.errors import SetupError
from doggedly.model.events import CheckStage
from doggedly.model.goals import Goal
from doggedly.model.requests import CheckRequest, Gate
from doggedly.model.run import Proof
from doggedly.model.validators import ShellConfig, ShellValidator
from doggedly.rules import ratchet
from doggedly.rules.goals import Graph
from doggedly.rules.ratchet import Ruling
from doggedly.workflows.kernel import current
from doggedly.workflows.workspace import Workspace

_GATES_PER_ACTIVITY = 100
"""Keeps the request and the verdicts well under Temporal's limit on a payload."""

Found = list[tuple[Gate, Verdict]]


async def check(command: str, *, workspace: Workspace | None = None, timeout: float = 1800) -> Verdict:
    """Runs a shell command on the workspace's commit. Whatever the command changes is thrown away."""
    validator = ShellValidator(id="check", config=ShellConfig(command=command, timeout_seconds=timeout))
    [(_, verdict)] = await _run([Gate(id="check", validator=validator)], workspace or Workspace.root(), "attempt")
    return verdict


async def review(
    workspace: Workspace, goals: Sequence[Goal] = (), *, last: bool = False, waive: list[str] | None = None
) -> Ruling:
    """Runs the checks of `goals` and the validators that are due, and rules on the workspace's commit.

    `last` work must pass all that the user wrote, and then pass it again in a clean checkout. `waive` records that a
    person approved the commit, in spite of these gates.
    """
    kernel = current()
    saved, commit, goal = kernel.saved, workspace.commit, goals[0].id if goals else None
    excused = {*(waive or ())}
    green = [id for id in saved.green or () if id not in excused]
    due = ratchet.due(kernel.task.milestone_validators, sessions=saved.sessions, last=last)
    users = [gate for gate in (*due, *(_users_goal_gates() if last else ())) if gate.id not in excused]
    own = [gate for gate in ratchet.goal_gates(goals) if gate.id not in excused]
    in_lane = ratchet.distinct([*own, *(gate for gate in users if gate in due or not gate.validator.clean)])

    found = await _run(in_lane, workspace, "attempt", goal)
    ruling = ratchet.rule(commit, found, green, last=last)
    if last and ruling.accepted:
        again = await _run(ratchet.distinct(gate for gate in users if gate.validator.clean), workspace, "final", goal)
        final = [*again, *((gate, verdict) for gate, verdict in found if not gate.validator.clean and gate in users)]
        ruling = ratchet.rule(commit, final, green, last=True).model_copy(update={"progress": ruling.progress})
        if ruling.accepted:
            saved.proof = Proof(commit=commit, verified=ratchet.verifies(final))
    ruling.waived = waive
    workspace.ruling = ruling
    return ruling


async def take_baseline() -> None:
    """Learns which gates pass on the base commit, and finds a missing program before anything is spent."""
    kernel = current()
    found = await _run(ratchet.due(kernel.task.milestone_validators, sessions=0, last=True), kernel.root, "baseline")
    for gate, verdict in found:
        if verdict.missing_program:
            raise SetupError(
                f"the check `{verdict.command}` ({gate.id}) cannot run: {verdict.summary}\n"
                "Install it, or add a command that installs it with --setup or environment.setup_commands. "
                "If the task itself is to provide it, start the check with `command -v PROGRAM &&`."
            )
    kernel.saved.green = [gate.id for gate, verdict in found if verdict.passed]


def _users_goal_gates() -> list[Gate]:
    kernel = current()
    gates = ratchet.goal_gates(Graph(kernel.task.goals or ()).goals.values())
    return [gate for gate in gates if gate.id not in kernel.saved.waived]


async def _run(gates: Sequence[Gate], workspace: Workspace, stage: CheckStage, goal: str | None = None) -> Found:
    kernel = current()
    verdicts: list[Verdict] = []
    commit, clean = workspace.commit, stage == "final"
    for start in range(0, len(gates), _GATES_PER_ACTIVITY):
        batch = [
            gate.model_copy(update={"base": kernel.saved.bases.get(gate.id, kernel.site.origin.base)})
            for gate in gates[start : start + _GATES_PER_ACTIVITY]
        ]
        with kernel.lane(None if clean else workspace.lane, prefix="clean" if clean else "") as lane:
            request = CheckRequest(
                site=kernel.site,
                lane=lane,
                commit=commit,
                gates=batch,
                stage=stage,
                head=kernel.saved.head,
                goal=goal,
                mock=kernel.launch.mock,
            )
            what = {"baseline": "baseline", "attempt": "check", "final": "clean check"}[stage]
            verdicts += await kernel.call("check", request, list[Verdict], f"{what}: {', '.join(g.id for g in batch)}")
    return list(zip(gates, verdicts, strict=True))
