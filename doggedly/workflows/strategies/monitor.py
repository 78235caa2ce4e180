"""`monitor`: polls and listens, for months if need be, and has an agent respond each time that something fires."""

from pydantic import BaseModel

from doggedly.model.checks import Verdict
from doggedly.model.errors import SetupError
from doggedly.model.messages import TRIGGER
from doggedly.model.monitor import MonitorConfig
from doggedly.rules.lines import counted
from doggedly.rules.monitor import Cause, blindness, brief, cause_of
from doggedly.rules.pursuit import Setback
from doggedly.workflows.primitives import (
    AgentFailed,
    Job,
    Workspace,
    checkpoint,
    is_mock,
    log,
    now,
    poll,
    receive,
    rest,
)
from doggedly.workflows.strategies.tries import Tries


class Watch(BaseModel):
    responses: int = 0
    cause: Cause | None = None
    """What has fired and has had no response yet."""
    poll_at: float = 0
    cool_at: float = 0
    blind: str = ""
    """Why the last poll could not tell. It is said once, not at every poll."""
    setback: Setback | None = None
    """Why the last response was dropped."""


async def run(state: Watch, job: Job[MonitorConfig]) -> None:
    config, tries = job.config, Tries(job, "response", state.responses)
    with job.workspace.fork().reserved() as lane:
        while state.responses != (1 if is_mock() else config.max_triggers):
            await checkpoint(state, store=False)
            workspace = lane.fork(job.workspace.commit)
            if state.cause is None:
                state.cause = Cause(what="this is a mock run") if is_mock() else await _watch(state, config, workspace)
                if state.cause:
                    log(f"Trigger {state.responses + 1}: {state.cause.what}.")
                    await checkpoint(state)
                continue
            number = state.responses + 1
            prompt = brief(job.task.prompt, config, state.cause, number)
            error = await tries.make(number, prompt, workspace, after=state.setback)
            if setback := await tries.keep(number, workspace, error):
                tries.drop(number, workspace, setback)
            state.responses, state.cause, state.setback = number, None, setback
            state.poll_at, state.cool_at = now() + config.poll_interval_seconds, now() + config.cooldown_seconds
            await tries.checkpoint(state)
    if state.setback:
        raise tries.failed(AgentFailed(f"the last response was not accepted: {state.setback.reason}"))
    tries.finish(f"The monitor ended after {counted(state.responses, 'response')}.")


async def _watch(state: Watch, config: MonitorConfig, workspace: Workspace) -> Cause | None:
    """Waits for a message or for the next poll."""

    async def look(command: str | None) -> Verdict | None:
        verdict = await poll(command, workspace=workspace, timeout=config.poll_timeout_seconds) if command else None
        if verdict and verdict.missing_program and not state.poll_at:
            raise SetupError(f"the monitor's command `{command}` cannot run: {verdict.summary}.")
        return verdict

    await rest(state.cool_at - now())
    polls = config.trigger_command or config.trigger_metric_command
    if message := await receive(TRIGGER, timeout=state.poll_at - now() if polls else None):
        return Cause(what="it was triggered" + (f" by {message.by}" if message.by else ""), output=message.text)
    command, metric = await look(config.trigger_command), await look(config.trigger_metric_command)
    if (blind := blindness(command, metric)) and not state.blind:
        log(f"{blind}. The monitor goes on polling.", level="warning")
    elif state.blind and not blind:
        log("The monitor's commands work again.")
    state.blind, state.poll_at = blind, now() + config.poll_interval_seconds
    return cause_of(config, command, metric)
