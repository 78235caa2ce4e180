"""`tree`: rounds of parallel trials. The best is adopted whole, and the next round starts from it."""

from contextlib import ExitStack

from doggedly.model.errors import SetupError
from doggedly.model.requests import Evidence
from doggedly.model.tree import TreeConfig
from doggedly.rules.judging import Opinion, judge_prompt
from doggedly.rules.lines import counted, figure, one_line
from doggedly.rules.pursuit import Setback, setback_of
from doggedly.rules.tree import RUBRIC, Search, Trial, brief, ranked, score_of, why_not
from doggedly.workflows.primitives import (
    AgentFailed,
    Branches,
    Job,
    Workspace,
    check,
    checkpoint,
    has_judge,
    judge,
    note_measurement,
    place,
    review,
)
from doggedly.workflows.strategies.tries import Tries


async def run(state: Search, job: Job[TreeConfig]) -> None:
    config, tries = job.config, Tries(job, "trial", state.rounds * job.config.width)
    if not state.base:
        if command := config.scorer_command:
            start = await check(command, workspace=job.workspace, timeout=config.scorer_timeout_seconds)
            if start.missing_program:
                raise tries.failed(SetupError(f"the scorer `{command}` cannot run: {start.summary}."))
            state.floor = floor = score_of(start)
            note_measurement("score", floor, best=floor, goal=tries.goal.id, attempt=0, commit=start.commit)
        state.base = job.workspace.commit
        await checkpoint(state)
    while not state.is_over(config):
        await _round(state, job, tries)
        state.rounds += 1
        await tries.checkpoint(state)
    if state.best is None:
        raise tries.failed(AgentFailed(f"no trial could be kept in {counted(state.rounds, 'round')}"))
    aim = figure(config.accept_threshold)
    tries.finish(f"Trial {state.best.number} won with a score of {figure(state.best.score)}. The aim was {aim}.")


async def _round(state: Search, job: Job[TreeConfig], tries: Tries) -> None:
    config = job.config
    trials = [Trial(number=state.rounds * config.width + n + 1) for n in range(config.width)]
    best = state.best.score if state.best else state.floor
    with ExitStack() as lanes:  # The winner's ignored outputs must still be there when it is adopted.
        forks = {trial.number: lanes.enter_context(job.workspace.fork().reserved()) for trial in trials}
        async with Branches() as branches:
            for trial in trials:
                branches.start(str(trial.number), _try(state, job, tries, trial, forks[trial.number]))
            while branches.running:
                await branches.next()
        for trial in ranked(trials):
            if trial.setback is None:
                why = why_not(config, state, trial)
                trial.setback = Setback(reason=why) if why else await tries.keep(trial.number, forks[trial.number])
                state.best = state.best if trial.setback else trial
    for trial in trials:
        fork, best = forks[trial.number], best if trial.setback else trial.score
        note_measurement("score", trial.score, best=best, goal=tries.goal.id, attempt=trial.number, commit=fork.commit)
        if trial.setback:
            state.remember(config, trial, trial.setback)
            tries.drop(trial.number, fork, trial.setback)


async def _try(state: Search, job: Job[TreeConfig], tries: Tries, trial: Trial, fork: Workspace) -> None:
    config, task = job.config, job.task
    error = await tries.make(trial.number, brief(task.prompt, config, state, trial.number), fork)
    ruling = await review(fork)
    trial.red = sum(gate.id in ruling.red and gate.on_fail != "continue" for gate in task.milestone_validators)
    if (setback := setback_of(ruling, str(error) if error else None)) and not setback.needs_person:
        trial.setback = setback
    elif config.scorer_command:
        verdict = await check(config.scorer_command, workspace=fork, timeout=config.scorer_timeout_seconds)
        trial.score = score_of(verdict)
        if trial.score is None:
            trial.setback = Setback(reason=f"the scorer gave no score ({verdict.summary})", failures=[verdict])
    elif has_judge():
        await _have_judged(state, job, tries, trial, fork)
    else:
        trial.score = ruling.score or 0


async def _have_judged(state: Search, job: Job[TreeConfig], tries: Tries, trial: Trial, fork: Workspace) -> None:
    try:
        opinion = await judge(
            judge_prompt(job.task.prompt, (), RUBRIC, ()),
            schema=Opinion,
            model=job.config.scorer_model,
            workspace=fork,
            evidence=Evidence(diff_from=state.base),
            label=f"Score trial {trial.number}",
            key=f"{place()} score {trial.number}",
            goal=tries.goal.id,
            attempt=trial.number,
            timeout=job.config.scorer_timeout_seconds,
        )
    except AgentFailed as error:
        trial.setback = Setback(reason=f"the judge gave no score: {one_line(str(error))}")
    else:
        trial.score, trial.remark = opinion.score, one_line(" ".join([opinion.reason, *opinion.concerns]), 600)
