"""Runs gates on a commit, each on a fresh copy of its files."""

import time

from doggedly.activities.bench import Bench, SetupFailed, hold
from doggedly.activities.context import Context, now
from doggedly.activities.validators.command import run_checked, verdict_of
from doggedly.activities.validators.suite import judge_suite
from doggedly.model.checks import Verdict
from doggedly.model.events import CheckEnded, CheckStarted, Event
from doggedly.model.requests import CheckRequest, Gate
from doggedly.rules.text import clip

STORED_OUTPUT_CHARS = 64_000
RETURNED_OUTPUT_CHARS = 8000


async def run_checks(context: Context, request: CheckRequest) -> list[Verdict]:
    clean, stage, goal = request.stage == "final", request.stage, request.goal
    verdicts: list[Verdict] = []
    ended: list[Event] = []
    async with hold(context, request) as bench:
        if clean:
            await bench.discard()
        for gate in request.gates:
            await context.emit(
                *ended, CheckStarted(at=now(), gate=gate.id, stage=stage, commit=request.commit, goal=goal)
            )
            started = time.monotonic()
            verdict = await _judge(bench, gate, request)
            verdict.clean, verdict.seconds = clean, round(time.monotonic() - started, 3)
            verdict.output = clip(verdict.output, STORED_OUTPUT_CHARS)
            ended = [CheckEnded(at=now(), stage=stage, goal=goal, verdict=verdict)]
            output = "" if verdict.passed else clip(verdict.output, RETURNED_OUTPUT_CHARS)
            verdicts.append(verdict.model_copy(update={"output": output}))
        await context.emit(*ended)
        if clean:
            await bench.discard()
    return verdicts


async def _judge(bench: Bench, gate: Gate, request: CheckRequest) -> Verdict:
    if request.mock:
        return Verdict(gate=gate.id, commit=request.commit, passed=True, summary="not run: this is a mock run")
    await bench.check_out(request.commit)
    try:
        await bench.set_up()
    except SetupFailed as error:
        return Verdict(gate=gate.id, commit=request.commit, passed=False, summary="set-up failed", output=str(error))
    if gate.validator.type == "test_suite":
        return await judge_suite(bench, gate, request)
    config = gate.validator.config
    done = await run_checked(bench, config.command, config.timeout_seconds, probe=request.stage != "attempt")
    return verdict_of(gate.id, request.commit, config.command, done)
