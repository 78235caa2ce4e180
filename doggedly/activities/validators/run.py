"""Runs gates on a commit, each on a fresh copy of its files."""

import time
from functools import partial

from doggedly.activities.context import Context, blocking, now
from doggedly.activities.lanes.lease import LaneLease, SetupFailed
from doggedly.activities.lanes.locking import lease_lane
from doggedly.activities.validators.baseline import blame_sandbox, diagnose
from doggedly.activities.validators.extra_lanes import hidden_folder, lane_for
from doggedly.activities.validators.passes import Passes
from doggedly.activities.validators.registry import RUNNERS
from doggedly.core.checks.ratchet import mocked
from doggedly.core.checks.suite.hidden import concealed
from doggedly.core.setup.advice import red_tests
from doggedly.core.text import clip
from doggedly.model.events import CheckEnded, CheckStarted, Event, Notice
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict

STORED_OUTPUT_CHARS = 64_000
RETURNED_OUTPUT_CHARS = 8000
_CLEAN_STAGES = ("final", "on_demand")


async def run_checks(context: Context, request: CheckRequest) -> list[Verdict]:
    stage, goal = request.stage, request.goal
    clean = stage in _CLEAN_STAGES
    verdicts: list[Verdict] = []
    ended: list[Event] = []
    async with lease_lane(context, request) as lease:
        if clean:
            await lease.make_clean(request.commit)
        for gate in request.gates:
            await context.emit(
                *ended, CheckStarted(at=now(), gate=gate.id, stage=stage, commit=request.commit, goal=goal)
            )
            started = time.monotonic()
            # A gate whose changed tests are accepted for this commit compares it with no earlier one.
            afresh = gate.base == request.commit and request.commit != request.site.origin.base
            asked = request.model_copy(update={"head": request.commit}) if afresh else request
            passes = await blocking(Passes, lease, gate, asked)
            if (verdict := passes.earlier()) is None:
                passes.note(verdict := await _judge_in_its_lane(lease, gate, asked))
            # A check that cannot run stops the run at its start, with a message for the user.
            hidden = hidden_folder(gate, request) is not None
            hidden &= not (stage == "baseline" and verdict.missing_program)
            if hidden:
                verdict = concealed(verdict)
            verdict.summary, verdict.command = lease.redacted([verdict.summary, verdict.command])
            verdict.clean = clean
            verdict.seconds = round(time.monotonic() - started, 3)
            verdict.output = clip(lease.redacted(verdict.output), STORED_OUTPUT_CHARS)
            ended = [CheckEnded(at=now(), stage=stage, goal=goal, verdict=verdict.model_copy(update={"stdout": ""}))]
            if stage == "baseline" and verdict.failing and not (verdict.missing_program or goal):
                warning = red_tests(verdict, allowed=gate.validator.allows_failing)
                ended.append(Notice(at=now(), level="warning", text=warning))
            shown = request.with_output or verdict.missing_program or not verdict.passed
            if hidden:  # What is returned reaches the agent, unless the user asked for this check.
                shown = stage == "on_demand"
            output = clip(verdict.output, RETURNED_OUTPUT_CHARS) if shown else ""
            stdout = verdict.stdout if request.with_output else ""
            verdicts.append(verdict.model_copy(update={"output": output, "stdout": stdout}))
        await context.emit(*ended)
        if clean:
            await lease.discard()
    return verdicts


async def _judge_in_its_lane(lease: LaneLease, gate: Gate, request: CheckRequest) -> Verdict:
    async with lane_for(lease, gate, request) as (lane, ready):
        verdict = await _judge(lane, ready, request)
        if request.stage == "baseline":
            await blocking(diagnose, lane, ready, verdict)
            await blame_sandbox(lane.sandboxes, verdict, partial(_judge, lane, ready, request))
    return verdict


async def _judge(lease: LaneLease, gate: Gate, request: CheckRequest) -> Verdict:
    validator, commit = gate.validator, request.commit
    runner = RUNNERS[type(validator)]
    if request.mock:
        return mocked(gate.id, commit)
    if validator.needs_checkout:
        await lease.check_out(commit)
        try:
            await lease.set_up(again=validator.judges_set_up and request.stage in _CLEAN_STAGES)
        except SetupFailed as error:
            return Verdict(gate=gate.id, commit=commit, passed=False, summary="set-up failed", output=str(error))
    lease.sandboxes.refusals.clear()
    return await runner(lease, gate, validator, request)
