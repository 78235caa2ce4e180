"""`ralph`: time-boxed iterations, of which only those that improve a metric are kept."""

import math

from doggedly.core.goals.attempts import Rejection
from doggedly.core.paths import matching
from doggedly.core.text import counted, duration, figure, one_line
from doggedly.model.base import StoredModel
from doggedly.model.errors import SetupError
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.strategy_configs import Aim, RalphConfig
from doggedly.workflows.primitives import AgentFailed, Job, Workspace, check, checkpoint, note_measurement, spent
from doggedly.workflows.strategies.shared.trials import Trials

TRIES_TOLD = 30


class Search(StoredModel):
    begun: float | None = None
    """The run's working seconds when the search began. None until the baseline is measured."""
    iterations: int = 0
    bests: list[float | None] = []
    """The best value after each of the latest iterations, and before the first of them."""
    tries: list[str] = []
    """The latest iterations, a line each."""
    setback: Rejection | None = None
    """Why the last one was not kept."""

    @property
    def best(self) -> float | None:
        return self.bests[-1]

    def record(self, config: RalphConfig, changed: list[str], value: float | None, rejection: Rejection | None) -> None:
        self.iterations, self.setback = self.iterations + 1, rejection
        self.bests = [*self.bests[-config.early_stopping.window :], self.best if rejection else value]
        files = f" (changed {one_line(', '.join(changed))})" if changed else ""
        outcome = f"dropped: {one_line(rejection.reason)}" if rejection else "kept"
        line = f"- Iteration {self.iterations}{files}: {figure(value)}, {outcome}"
        self.tries = [*self.tries, line][-TRIES_TOLD:]


def gain(aim: Aim, before: float | None, after: float | None) -> float:
    """Positive if `after` is better. Any value is better than none."""
    if after is None:
        return 0
    if before is None:
        return math.inf
    return after - before if aim == "maximize" else before - after


def why_unmeasured(config: RalphConfig, changed: list[str]) -> str | None:
    """Measuring the same files again would only pass noise off as progress."""
    if not changed:
        return "it changed nothing"
    allowed = set(matching(changed, config.mutable_paths) if config.mutable_paths else changed)
    foreign = [path for path in changed if path not in allowed]
    return f"it changed {one_line(', '.join(foreign))}, outside mutable_paths" if foreign else None


def why_stop(config: RalphConfig, search: Search, seconds_left: float) -> str | None:
    window, delta = config.early_stopping.window, config.early_stopping.delta
    if config.max_iterations and search.iterations >= config.max_iterations:
        return "max_iterations is reached"
    if seconds_left <= 0:
        return "total_minutes are used up"
    if len(search.bests) > window:
        gained = gain(config.metric.direction, search.bests[0], search.best)
        if gained <= 0 or (gained < delta and not math.isclose(gained, delta)):
            return f"the last {window} gained " + (f"less than {delta:g}" if gained > 0 else "nothing")
    return None


def brief(task: str, config: RalphConfig, search: Search) -> str:
    metric = config.metric
    lines = [
        task,
        f"\n# Iteration {search.iterations + 1}: {metric.direction} {metric.name}",
        f"Try one idea, within {duration(60 * config.fixed_minutes_per_iter)}. Then `{metric.line}` measures your "
        f"files, and may take {duration(config.measuring_seconds)}. They are kept only if the value is better than "
        f"the best so far, which your folder holds: {figure(search.best)}.",
        "Note your idea in `progress.md` before you try it, so that no later iteration repeats it.",
    ]
    if config.mutable_paths:
        lines.append(f"Change or add only: {', '.join(config.mutable_paths)}. Any other change drops the iteration.")
    return "\n".join([*lines, *(["\n# Earlier iterations", *search.tries] if search.tries else [])])


async def run(state: Search, job: Job[RalphConfig]) -> None:
    config, metric, trials = job.config, job.config.metric, Trials(job, "iteration", state.iterations)
    with job.workspace.fork().reserved() as lane:
        if state.begun is None:
            begun, baseline = (await spent()).seconds, await _measure(config, lane)
            if baseline.missing_program:
                raise trials.failed(SetupError(f"the metric `{metric.line}` cannot run: {baseline.summary}."))
            state.begun, state.bests = begun, [baseline.number]
            note_measurement(
                metric.name, state.best, best=state.best, goal=trials.goal.id, attempt=0, commit=lane.commit
            )
            await checkpoint(state)
        deadline = state.begun + 60 * config.total_minutes
        while not (why := why_stop(config, state, left := deadline - (await spent()).seconds)):
            await _iterate(state, job, trials, lane.fork(job.workspace.commit), min(left, config.session_seconds))
            await trials.checkpoint(state)
    ending = f"after {counted(state.iterations, 'iteration')}, as {why}"
    if state.best is None:
        raise trials.failed(AgentFailed(f"no work that could be kept has a value of {metric.name}, {ending}"))
    trials.finish(f"Stopped {ending}. The best {metric.name} is {figure(state.best)}.")


async def _iterate(state: Search, job: Job[RalphConfig], trials: Trials, trial: Workspace, seconds: float) -> None:
    config, metric, number, start = job.config, job.config.metric, state.iterations + 1, trial.commit
    prompt = brief(job.task.prompt, config, state)
    error = await trials.make(number, prompt, trial, after=state.setback, timeout=seconds)
    changed, value = await trial.changed_since(start), None
    rejection: Rejection | None
    if why := why_unmeasured(config, changed):
        rejection = Rejection(reason=why + (f", after {error}" if error else ""))
    else:
        verdict = await _measure(config, trial)
        if (value := verdict.number) is None:
            rejection = Rejection(reason=f"the measurement gave no number ({verdict.summary})", failures=[verdict])
        elif gain(metric.direction, state.best, value) <= 0:
            rejection = Rejection(reason=f"{figure(value)} is no better than {figure(state.best)}")
        else:
            rejection = await trials.keep(number, trial)
        best = state.best if rejection else value
        note_measurement(metric.name, value, best=best, goal=trials.goal.id, attempt=number, commit=trial.commit)
    if rejection:
        trials.drop(number, trial, rejection)
    state.record(config, changed, value, rejection)


async def _measure(config: RalphConfig, workspace: Workspace) -> Verdict:
    return await check(config.metric.line, workspace=workspace, timeout=config.measuring_seconds)
