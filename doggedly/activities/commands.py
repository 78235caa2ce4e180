"""The `poll` and `shell` activities, which run a command of a strategy or a script in a lane."""

from doggedly.activities.context import Context, blocking, now
from doggedly.activities.lanes.lease import SetupFailed
from doggedly.activities.lanes.locking import lease_lane
from doggedly.activities.lanes.screening import commit_screened
from doggedly.activities.validators.command import run_checked, verdict_of
from doggedly.core.checks.screening import failure
from doggedly.core.text import clip, headline
from doggedly.model.events import CommandRan
from doggedly.model.payloads.requests import PollRequest, ShellOutcome, ShellRequest
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.scripts import ShellResult
from doggedly.store.command_results import CommandResults

_POLL_OUTPUT_CHARS = 4000
MAX_STDOUT_CHARS = 200_000
MAX_OUTPUT_CHARS = 16_000


async def run_poll(context: Context, request: PollRequest) -> Verdict:
    async with lease_lane(context, request) as lease:
        if lease.state.polled != request.commit or not lease.path.is_dir():
            await lease.check_out(request.commit)
            try:
                await lease.set_up()
            except SetupFailed as error:
                return Verdict(gate="poll", commit=request.commit, passed=False, summary=str(error))
            with lease.edit_state() as state:
                state.polled = request.commit
        done = await run_checked(lease, request.command, request.timeout, probe=False)
    verdict = verdict_of("poll", request.commit, request.command, done)
    return verdict.model_copy(update={"output": clip(verdict.output, _POLL_OUTPUT_CHARS), "stdout": ""})


async def run_shell(context: Context, request: ShellRequest) -> ShellOutcome:
    results = CommandResults(context.store.db, context.run)
    async with lease_lane(context, request) as lease:
        if stored := await blocking(results.get, request.id):
            return ShellOutcome.model_validate_json(stored)
        await lease.check_out(request.commit)
        if await lease.set_up():  # What set-up changes in committed files is not the command's work.
            await lease.check_out(request.commit)
        done = await lease.run_with_services(lease.relocated(request.command), request.timeout)
        result = ShellResult(
            exit_code=done.code, stdout=clip(done.stdout, MAX_STDOUT_CHARS), output=clip(done.output, MAX_OUTPUT_CHARS)
        )
        outcome = ShellOutcome(result=result, start=request.commit, commit=request.commit)
        if done.code == 0:
            message = f"{headline(request.command)}\n\nDoggedly-Run: {context.run}"
            screened = await blocking(commit_screened, lease, request.commit, message, request.id)
            if screened.reasons:
                result.exit_code = 1
                result.output = f"{result.output}\n{failure(screened.reasons)}".strip()
            else:
                outcome.commit = screened.commit
                await blocking(results.keep, request.id, request.commit, outcome.model_dump_json())
        command = lease.redacted(request.command)
        await context.emit(
            CommandRan(
                at=now(), command=command, exit_code=result.exit_code, output=result.output, seconds=done.seconds
            )
        )
        return outcome
