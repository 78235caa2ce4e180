"""The decisions of the `tree` strategy: scores, which trial wins, and what a trial is told."""

from collections.abc import Iterable

from doggedly.model.base import Record
from doggedly.model.checks import Verdict
from doggedly.model.tree import TreeConfig
from doggedly.rules.lines import figure, one_line
from doggedly.rules.pursuit import Setback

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


class Trial(Record):
    number: int
    score: float | None = None
    red: int = 0
    """How many gates still fail on it that must pass in the end."""
    remark: str = ""
    """What the judge said of it."""
    setback: Setback | None = None
    """Why it cannot win, or did not."""

    @property
    def rank(self) -> tuple[int, float]:
        return -self.red, self.score or 0


class Search(Record):
    base: str = ""
    """The commit that the search began at."""
    floor: float | None = None
    """That commit's score, where a command gives one."""
    rounds: int = 0
    best: Trial | None = None
    losers: list[str] = []

    def remember(self, config: TreeConfig, trial: Trial, setback: Setback) -> None:
        said = "".join(f" {one_line(v.output[-400:] or v.summary, 400)}" for v in setback.failures[:2])
        way = one_line(approach(config, trial.number))
        line = f"- Trial {trial.number} ({way}): {setback.reason}.{said} {trial.remark}"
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
