"""Runs gates on a commit, each on a fresh copy of its files."""

import time

from doggedly.activities.context import Context, blocking, now
from doggedly.activities.lanes.lease import LaneLease, SetupFailed, lease_lane
from doggedly.activities.validators.baseline import allows_failing, diagnose
from doggedly.activities.validators.command import run_checked, verdict_of
from doggedly.activities.validators.extra_lanes import lane_for
from doggedly.activities.validators.git_history import judge_history, judge_protected
from doggedly.activities.validators.metric import measured
from doggedly.activities.validators.python_function import judge_function
from doggedly.activities.validators.suite import judge_suite
from doggedly.core.checks.ratchet import mocked
from doggedly.core.checks.suite.hidden import concealed
from doggedly.core.setup.advice import red_tests
from doggedly.core.text import clip
from doggedly.model.events import CheckEnded, CheckStarted, Event, Notice
from doggedly.model.payloads.requests import CheckRequest, Gate
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task import validators as v

STORED_OUTPUT_CHARS = 64_000
RETURNED_OUTPUT_CHARS = 8000


async def run_checks(context: Context, request: CheckRequest) -> list[Verdict]:
    clean, stage, goal = request.stage in ("final", "on_demand"), request.stage, request.goal
    verdicts: list[Verdict] = []
    ended: list[Event] = []
    async with lease_lane(context, request) as lease:
        if clean:
            await lease.discard()
        for gate in request.gates:
            await context.emit(
                *ended, CheckStarted(at=now(), gate=gate.id, stage=stage, commit=request.commit, goal=goal)
            )
            started = time.monotonic()
            # A gate whose changed tests are accepted for this commit compares it with no earlier one.
            afresh = gate.base == request.commit != request.site.origin.base
            asked = request.model_copy(update={"head": request.commit}) if afresh else request
            async with lane_for(lease, gate, request) as (lane, ready):
                verdict = await _judge(lane, ready, asked)
                if stage == "baseline":
                    await blocking(diagnose, lane, ready, verdict)
            # A check that cannot run stops the run at its start, with a message for the user.
            if hidden := ready is not gate and not (stage == "baseline" and verdict.missing_program):
                verdict = concealed(verdict)
            verdict.summary, verdict.command = lease.redacted([verdict.summary, verdict.command])
            verdict.clean, verdict.seconds = clean, round(time.monotonic() - started, 3)
            verdict.output = clip(lease.redacted(verdict.output), STORED_OUTPUT_CHARS)
            ended = [CheckEnded(at=now(), stage=stage, goal=goal, verdict=verdict.model_copy(update={"stdout": ""}))]
            if stage == "baseline" and verdict.failing and not (verdict.missing_program or goal):
                ended.append(Notice(at=now(), level="warning", text=red_tests(verdict, allowed=allows_failing(gate))))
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


async def _judge(lease: LaneLease, gate: Gate, request: CheckRequest) -> Verdict:
    validator = gate.validator
    assert not isinstance(validator, v.GoalGraphValidator | v.JudgeValidator), "the workflow decides on these"
    if request.mock:
        return mocked(gate.id, request.commit)
    if isinstance(validator, v.Protection):
        return await blocking(judge_protected, lease, gate.id, validator.paths, request.commit)
    await lease.check_out(request.commit)
    try:
        await lease.set_up()
    except SetupFailed as error:
        return Verdict(gate=gate.id, commit=request.commit, passed=False, summary="set-up failed", output=str(error))
    if isinstance(validator, v.SuiteValidator):
        return await judge_suite(lease, gate, request)
    if isinstance(validator, v.GitValidator):
        return await blocking(judge_history, lease, gate, validator.config, request)
    if isinstance(validator, v.PythonValidator):
        return await judge_function(lease, gate.id, validator.config, request)
    config = validator.config
    command = config.line if isinstance(config, v.MetricConfig) else config.command
    probe = request.stage != "attempt"
    done = await run_checked(lease, command, config.timeout_seconds, probe=probe, hidden=config.hidden_files)
    verdict = verdict_of(gate.id, request.commit, command, done)
    verdict.by_exit_code = isinstance(validator, v.ShellValidator)
    return measured(verdict, config) if isinstance(config, v.MetricConfig) else verdict
