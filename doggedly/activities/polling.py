"""Runs a command that is repeated for months. It stores nothing, and readies its lane only once for each commit."""

from doggedly.activities.bench import SetupFailed, hold
from doggedly.activities.context import Context
from doggedly.activities.validators.command import run_checked, verdict_of
from doggedly.model.checks import Verdict
from doggedly.model.requests import PollRequest
from doggedly.rules.text import clip

_OUTPUT_CHARS = 4000


async def run_poll(context: Context, request: PollRequest) -> Verdict:
    async with hold(context, request) as bench:
        if bench.memory.polled != request.commit or not bench.path.is_dir():
            await bench.check_out(request.commit)
            try:
                await bench.set_up()
            except SetupFailed as error:
                return Verdict(gate="poll", commit=request.commit, passed=False, summary=str(error))
            bench.remember(polled=request.commit)
        done = await run_checked(bench, request.command, request.timeout, probe=False)
    verdict = verdict_of("poll", request.commit, request.command, done)
    return verdict.model_copy(update={"output": clip(verdict.output, _OUTPUT_CHARS), "stdout": ""})
