"""Measures the spin detector on recorded runs whose outcome is known.

    python benchmarks/spin.py FOLDER [--sweep]

FOLDER holds `resolved/` and `unresolved/`, with one step file for each run, named `AGENT.MODEL.TASK.jsonl`.
"""

import argparse
import json
import time
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from doggedly.cli.step_files import read_steps
from doggedly.core.spin.replay import Outcome, Replay
from doggedly.model.agents import Step
from doggedly.model.task.spin import LADDERS, SpinDetection


class Run(NamedTuple):
    resolved: bool
    half: int
    """By a hash of the task's name, so that no task is in both halves."""
    steps: list[Step]


def load(folder: Path) -> list[Run]:
    return [
        Run(kind == "resolved", zlib.crc32(file.stem.split(".")[-1].encode()) % 2, [s for _, s in read_steps(file)])
        for kind in ("resolved", "unresolved")
        for file in sorted((folder / kind).glob("*.jsonl"))
    ]


def replay(run: Run, settings: SpinDetection) -> Outcome:
    session = Replay(settings)
    for step in run.steps:
        session.see(step)
    return session.outcome


def figures(runs: list[Run], settings: SpinDetection) -> str:
    good = [replay(run, settings) for run in runs if run.resolved]
    bad = [replay(run, settings) for run in runs if not run.resolved]
    saved: Counter[str] = Counter()
    for outcome in bad:
        if outcome.stopped_at and outcome.spin:
            saved[outcome.spin.layer] += outcome.calls - outcome.stopped_at
    return (
        f"resolved: {sum(bool(o.stopped_at) for o in good)} stopped, {sum(bool(o.warned_at) for o in good)} warned "
        f"of {len(good)}; unresolved: {sum(bool(o.stopped_at) for o in bad)} stopped, "
        f"{sum(bool(o.warned_at) for o in bad)} warned of {len(bad)}; "
        f"saved {saved.total()} of {sum(o.calls for o in bad)} calls {dict(saved)}"
    )


def cost(runs: list[Run]) -> str:
    lines = [step.model_dump_json() for run in runs for step in run.steps]
    start = time.process_time()
    for line in lines:
        json.loads(line)
    parsed = time.process_time()
    for run in runs:
        replay(run, SpinDetection())
    taken = time.process_time() - parsed
    return f"{taken / len(lines) * 1e6:.0f} µs a step, {taken / (parsed - start):.1f} times the parsing of its JSON"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sweep", action="store_true", help="move each hard threshold and window by one")
    arguments = parser.parse_args()
    runs = load(arguments.folder)
    defaults = SpinDetection()
    if not runs:
        parser.error(f"{arguments.folder} has no resolved/*.jsonl and no unresolved/*.jsonl")
    print("all", figures(runs, defaults))
    for half in (0, 1):
        print(f"half {half}", figures([run for run in runs if run.half == half], defaults))
    print(cost(runs))
    for key in (key for ladder in LADDERS if arguments.sweep and len(ladder) == 3 for key in ladder[1:]):
        for value in (getattr(defaults, key) - 1, getattr(defaults, key) + 1):
            print(f"{key}={value}", figures(runs, SpinDetection.model_validate({key: value})))


if __name__ == "__main__":
    main()
