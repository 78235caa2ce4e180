"""Runs a script's own command in a lane, and commits what it changes."""

from doggedly.activities.bench import hold
from doggedly.activities.context import Context, blocking, now
from doggedly.activities.screening import commit_screened
from doggedly.model.events import CommandRan
from doggedly.model.requests import ShellOutcome, ShellRequest
from doggedly.model.scripts import ShellResult
from doggedly.rules.screening import failure
from doggedly.rules.text import clip, headline
from doggedly.store.outcomes import Outcomes

MAX_STDOUT_CHARS = 200_000
MAX_OUTPUT_CHARS = 16_000


async def run_shell(context: Context, request: ShellRequest) -> ShellOutcome:
    outcomes = Outcomes(context.store.db, context.run)
    async with hold(context, request) as bench:
        if stored := await blocking(outcomes.get, request.id):
            return ShellOutcome.model_validate_json(stored)
        await bench.check_out(request.commit)
        if await bench.set_up():  # What set-up changes in committed files is not the command's work.
            await bench.check_out(request.commit)
        done = await bench.run_with_services(bench.relocated(request.command), request.timeout)
        result = ShellResult(
            exit_code=done.code, stdout=clip(done.stdout, MAX_STDOUT_CHARS), output=clip(done.output, MAX_OUTPUT_CHARS)
        )
        outcome = ShellOutcome(result=result, start=request.commit, commit=request.commit)
        if done.code == 0:
            message = f"{headline(request.command)}\n\nDoggedly-Run: {context.run}"
            made = await blocking(commit_screened, bench, request.commit, message, request.id)
            if made.reasons:
                result.exit_code, result.output = 1, f"{result.output}\n{failure(made.reasons)}".strip()
            else:
                outcome.commit = made.commit
                await blocking(outcomes.keep, request.id, request.commit, outcome.model_dump_json())
        command = bench.redacted(request.command)
        await context.emit(CommandRan(at=now(), command=command, exit_code=result.exit_code, output=result.output))
        return outcome
