"""The decisions of the `ralph` strategy: what is better, when to stop, and what an iteration is told."""

import math

from doggedly.model.base import Record
from doggedly.model.ralph import Aim, RalphConfig
from doggedly.rules.lines import duration, figure, one_line
from doggedly.rules.paths import matching
from doggedly.rules.pursuit import Setback

TRIES_TOLD = 30


class Search(Record):
    begun: float | None = None
    """The run's working seconds when the search began. None until the baseline is measured."""
    iterations: int = 0
    bests: list[float | None] = []
    """The best value after each of the latest iterations, and before the first of them."""
    tries: list[str] = []
    """The latest iterations, a line each."""
    setback: Setback | None = None
    """Why the last one was not kept."""

    @property
    def best(self) -> float | None:
        return self.bests[-1]

    def record(self, config: RalphConfig, changed: list[str], value: float | None, setback: Setback | None) -> None:
        self.iterations, self.setback = self.iterations + 1, setback
        self.bests = [*self.bests[-config.early_stopping.window :], self.best if setback else value]
        files = f" (changed {one_line(', '.join(changed))})" if changed else ""
        outcome = f"dropped: {one_line(setback.reason)}" if setback else "kept"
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
