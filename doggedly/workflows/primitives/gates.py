"""Runs gates on a workspace's commit: most in the `check` activity, and some in the workflow itself."""

from collections.abc import Sequence

from temporalio import workflow

from doggedly.core.checks import ratchet
from doggedly.core.checks.ratchet import GateDecision
from doggedly.model.events import CheckEnded, CheckStage, CheckStarted
from doggedly.model.payloads.activities import CHECK
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.workflows.primitives.base_workspace import BaseWorkspace, in_lane
from doggedly.workflows.primitives.workflow_validators import DECIDERS, Subject
from doggedly.workflows.runtime.contention import Overlap
from doggedly.workflows.runtime.kernel import current

_GATES_PER_ACTIVITY = 100
"""Keeps the request and the verdicts well under Temporal's limit on a payload."""

Found = list[tuple[Gate, Verdict]]


def in_activity(gates: Sequence[Gate]) -> list[Gate]:
    return [gate for gate in gates if not gate.validator.in_workflow]


async def run_gates(
    gates: Sequence[Gate],
    workspace: BaseWorkspace,
    stage: CheckStage,
    goal: str | None = None,
    *,
    with_output: bool = False,
    overlap: Overlap | None = None,
    exclusive: bool = False,
) -> Found:
    """Runs gates in the `check` activity. The stage `final` gets a clean checkout."""
    kernel, commit = current(), workspace.commit
    verdicts: list[Verdict] = []
    for start in range(0, len(gates), _GATES_PER_ACTIVITY):
        batch = [
            kernel.acceptance.with_decisions(gate, kernel.start.origin.base)
            for gate in gates[start : start + _GATES_PER_ACTIVITY]
        ]
        with kernel.lanes.take(prefix="clean") if stage == "final" else in_lane(workspace) as lane:
            request = CheckRequest(
                site=kernel.start.lane_config,
                lane=lane,
                commit=commit,
                gates=batch,
                stage=stage,
                head=kernel.acceptance.head,
                goal=goal,
                mock=kernel.options.mock,
                with_output=with_output,
                reuses_passes=not (with_output or kernel.start.watches_outside),
            )
            what = {"baseline": "baseline", "final": "clean check"}.get(stage, "check")
            summary = f"{what}: {', '.join(gate.id for gate in batch)}"
            verdicts += await kernel.activities.run(CHECK, request, summary, overlap=overlap, exclusive=exclusive)
    return list(zip(gates, verdicts, strict=True))


async def decide_in_workflow(
    gate: Gate,
    workspace: BaseWorkspace,
    stage: CheckStage,
    goals: Sequence[Goal] = (),
    evidence: Sequence[Verdict] = (),
    *,
    whole: bool = True,
) -> Verdict:
    """Decides a gate whose validator is `in_workflow`. With `whole`, a judge sees all of the run's changes."""
    kernel, started = current(), workflow.time()
    subject = Subject(gate.id, workspace, stage, goals, evidence, whole, check_before_action)
    commit, goal = workspace.commit, subject.goal
    kernel.events.emit(CheckStarted(at=workflow.now(), gate=gate.id, stage=stage, commit=commit, goal=goal))
    if kernel.options.mock:
        verdict = ratchet.mocked(gate.id, commit)
    else:
        verdict = await DECIDERS[gate.validator.type](gate.validator, subject)
    verdict.seconds = round(workflow.time() - started, 3)
    kernel.events.emit(CheckEnded(at=workflow.now(), stage=stage, goal=goal, verdict=verdict))
    return verdict


async def check_before_action(commit: str, goal: str | None) -> GateDecision:
    """Runs the `before_destructive_action` validators on a snapshot of an agent's files."""
    workspace, validators = BaseWorkspace(commit), current().task.milestone_validators
    gates = [Gate(id=each.id, validator=each) for each in validators if each.runs == "before_destructive_action"]
    found = await run_gates(in_activity(gates), workspace, "attempt", goal)
    found += [
        (gate, await decide_in_workflow(gate, workspace, "attempt")) for gate in gates if gate.validator.in_workflow
    ]
    return ratchet.decide(commit, found, (), last=False)
