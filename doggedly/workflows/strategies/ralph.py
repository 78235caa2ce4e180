"""`ralph`: time-boxed iterations, of which only those that improve a metric are kept."""

from doggedly.model.checks import Verdict
from doggedly.model.errors import SetupError
from doggedly.model.ralph import RalphConfig
from doggedly.rules.lines import counted, figure
from doggedly.rules.pursuit import Setback
from doggedly.rules.ralph import Search, brief, gain, why_stop, why_unmeasured
from doggedly.workflows.primitives import AgentFailed, Job, Workspace, check, checkpoint, note_measurement, spent
from doggedly.workflows.strategies.tries import Tries


async def run(state: Search, job: Job[RalphConfig]) -> None:
    config, metric, tries = job.config, job.config.metric, Tries(job, "iteration", state.iterations)
    with job.workspace.fork().reserved() as lane:
        if state.begun is None:
            begun, baseline = (await spent()).seconds, await _measure(config, lane)
            if baseline.missing_program:
                raise tries.failed(SetupError(f"the metric `{metric.line}` cannot run: {baseline.summary}."))
            state.begun, state.bests = begun, [baseline.number]
            note_measurement(
                metric.name, state.best, best=state.best, goal=tries.goal.id, attempt=0, commit=lane.commit
            )
            await checkpoint(state)
        deadline = state.begun + 60 * config.total_minutes
        while not (why := why_stop(config, state, left := deadline - (await spent()).seconds)):
            await _iterate(state, job, tries, lane.fork(job.workspace.commit), min(left, config.session_seconds))
            await tries.checkpoint(state)
    ending = f"after {counted(state.iterations, 'iteration')}, as {why}"
    if state.best is None:
        raise tries.failed(AgentFailed(f"no work that could be kept has a value of {metric.name}, {ending}"))
    tries.finish(f"Stopped {ending}. The best {metric.name} is {figure(state.best)}.")


async def _iterate(state: Search, job: Job[RalphConfig], tries: Tries, trial: Workspace, seconds: float) -> None:
    config, metric, number, start = job.config, job.config.metric, state.iterations + 1, trial.commit
    prompt = brief(job.task.prompt, config, state)
    error = await tries.make(number, prompt, trial, after=state.setback, timeout=seconds)
    changed, value = await trial.changed_since(start), None
    setback: Setback | None
    if why := why_unmeasured(config, changed):
        setback = Setback(reason=why + (f", after {error}" if error else ""))
    else:
        verdict = await _measure(config, trial)
        if (value := verdict.number) is None:
            setback = Setback(reason=f"the measurement gave no number ({verdict.summary})", failures=[verdict])
        elif gain(metric.direction, state.best, value) <= 0:
            setback = Setback(reason=f"{figure(value)} is no better than {figure(state.best)}")
        else:
            setback = await tries.keep(number, trial)
        best = state.best if setback else value
        note_measurement(metric.name, value, best=best, goal=tries.goal.id, attempt=number, commit=trial.commit)
    if setback:
        tries.drop(number, trial, setback)
    state.record(config, changed, value, setback)


async def _measure(config: RalphConfig, workspace: Workspace) -> Verdict:
    return await check(config.metric.line, workspace=workspace, timeout=config.measuring_seconds)
