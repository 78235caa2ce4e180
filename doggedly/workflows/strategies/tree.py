"""`tree`: rounds of parallel trials. The best is adopted whole, and the next round starts from it."""

from collections.abc import Iterable
from contextlib import ExitStack

from doggedly.core.checks.llm_judge import Opinion, judge_prompt
from doggedly.core.goals.attempts import Rejection, rejection_of
from doggedly.core.text import counted, figure, one_line
from doggedly.model.base import StoredModel
from doggedly.model.errors import SetupError
from doggedly.model.payloads.requests import Evidence
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.strategy_configs import TreeConfig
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
from doggedly.workflows.strategies.shared.trials import Trials

RUBRIC = "How completely and how well the work does the task. Correctness counts most, and then simplicity."
_LOSERS_TOLD = 20
_APPROACHES = (
    "Make the smallest change that could do it.",
    "Find the underlying cause, and restructure the code around it.",
    "Begin with the edge cases and the ways in which it can fail.",
    "Set the obvious solution aside, and use another algorithm or design.",
    "Build on what the project and its libraries already have.",
    "Write experiments or tests first, and follow what they show.",
)


class Trial(StoredModel):
    number: int
    score: float | None = None
    red: int = 0
    """How many gates still fail on it that must pass in the end."""
    remark: str = ""
    """What the judge said of it."""
    setback: Rejection | None = None
    """Why it cannot win, or did not."""

    @property
    def rank(self) -> tuple[int, float]:
        return -self.red, self.score or 0


class Search(StoredModel):
    base: str = ""
    """The commit that the search began at."""
    floor: float | None = None
    """That commit's score, where a command gives one."""
    rounds: int = 0
    best: Trial | None = None
    losers: list[str] = []

    def remember(self, config: TreeConfig, trial: Trial, rejection: Rejection) -> None:
        said = "".join(f" {one_line(v.output[-400:] or v.summary, 400)}" for v in rejection.failures[:2])
        way = one_line(approach(config, trial.number))
        line = f"- Trial {trial.number} ({way}): {rejection.reason}.{said} {trial.remark}"
        self.losers = [*self.losers, line.rstrip()][-_LOSERS_TOLD:]

    def is_over(self, config: TreeConfig) -> bool:
        return self.rounds >= config.max_depth or bool(self.best and self.best.rank >= (0, config.accept_threshold))


def score_of(verdict: Verdict) -> float | None:
    """A command that passes in silence scores 1. One that fails, or prints no number, gives no score."""
    return 1 if verdict.passed and verdict.number is None and not verdict.stdout.strip() else verdict.number


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """Best first. Of equals, the earlier."""
    return sorted(trials, key=lambda trial: (trial.setback is None, trial.rank), reverse=True)


def why_not(config: TreeConfig, search: Search, trial: Trial) -> str | None:
    """Why a trial that has a score is not to be adopted."""
    assert trial.score is not None
    scored, best = f"it scored {figure(trial.score)}", search.best
    if trial.score < config.prune_below:
        return f"{scored}, below prune_below"
    if search.floor is not None and trial.score < search.floor:
        return f"{scored}, below the {figure(search.floor)} of the start"
    if best and trial.red > best.red:
        return f"{scored}, but fails more gates than trial {best.number}"
    if best and trial.rank <= best.rank:
        return f"{scored}, and trial {best.number} has {figure(best.score)}"
    return None


def approach(config: TreeConfig, number: int) -> str:
    ways = config.approaches or _APPROACHES
    return ways[(number - 1) % len(ways)]


def brief(task: str, config: TreeConfig, search: Search, number: int) -> str:
    scorer = f", as measured by `{config.scorer_command}`" if config.scorer_command else ""
    lines = [
        task,
        f"\n# Trial {number}, in round {search.rounds + 1}",
        f"Each of this round's {config.width} trials works alone and takes another approach. Only the one with the "
        f"highest score is kept{scorer}. The aim is {figure(config.accept_threshold)}.",
        f"Your approach: {approach(config, number)}",
    ]
    if search.best:
        lines.append(f"Your folder holds the best trial so far, which scored {figure(search.best.score)}. Beat it.")
        lines += [f"The judge said of it: {search.best.remark}"] if search.best.remark else []
    return "\n".join([*lines, *(["\n# Trials that lost", *search.losers] if search.losers else [])])


async def run(state: Search, job: Job[TreeConfig]) -> None:
    config, tries = job.config, Trials(job, "trial", state.rounds * job.config.width)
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


async def _round(state: Search, job: Job[TreeConfig], tries: Trials) -> None:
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
                trial.setback = Rejection(reason=why) if why else await tries.keep(trial.number, forks[trial.number])
                state.best = state.best if trial.setback else trial
    for trial in trials:
        fork, best = forks[trial.number], best if trial.setback else trial.score
        note_measurement("score", trial.score, best=best, goal=tries.goal.id, attempt=trial.number, commit=fork.commit)
        if trial.setback:
            state.remember(config, trial, trial.setback)
            tries.drop(trial.number, fork, trial.setback)


async def _try(state: Search, job: Job[TreeConfig], tries: Trials, trial: Trial, fork: Workspace) -> None:
    config, task = job.config, job.task
    error = await tries.make(trial.number, brief(task.prompt, config, state, trial.number), fork)
    decision = await review(fork)
    trial.red = sum(gate.id in decision.red and gate.on_fail != "continue" for gate in task.milestone_validators)
    if (rejection := rejection_of(decision, str(error) if error else None)) and not rejection.needs_person:
        trial.setback = rejection
    elif config.scorer_command:
        verdict = await check(config.scorer_command, workspace=fork, timeout=config.scorer_timeout_seconds)
        trial.score = score_of(verdict)
        if trial.score is None:
            trial.setback = Rejection(reason=f"the scorer gave no score ({verdict.summary})", failures=[verdict])
    elif has_judge():
        await _have_judged(state, job, tries, trial, fork)
    else:
        trial.score = decision.score or 0


async def _have_judged(state: Search, job: Job[TreeConfig], tries: Trials, trial: Trial, fork: Workspace) -> None:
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
        trial.setback = Rejection(reason=f"the judge gave no score: {one_line(str(error))}")
    else:
        trial.score, trial.remark = opinion.score, one_line(" ".join([opinion.reason, *opinion.concerns]), 600)
