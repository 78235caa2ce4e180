"""Breaks a real stack at seeded random moments, and checks that every run ends as an undisturbed one does."""

import argparse
import asyncio
import math
import random
import signal
import sys
import time
from collections import Counter

import pytest

from benchmarks.chaos.faults import DISK_FAULTS, LAYOUTS, kinds, schedule
from benchmarks.chaos.rig import rigged
from benchmarks.chaos.rounds import Plan, Round, Tally
from benchmarks.chaos.user import FILES


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10_000), help="by default a new one")
    add("--faults", type=int, default=200, help="how many, shared between the rounds (200)")
    add("--minutes", type=positive, default=math.inf, help="begin no fault after this time, which the rounds share")
    add("--gap", type=positive, default=2, help="mean seconds between two faults (2)")
    add("--agent-seconds", type=positive, default=0.7, help="how long each model call takes (0.7)")
    add("--rounds", nargs="+", choices=LAYOUTS, default=LAYOUTS, help="each has a stack of its own")
    add("--workloads", nargs="+", choices=FILES, default=list(FILES), help="one run of each is open at a time")
    add("--only", nargs="+", default=[""], metavar="WORD", help="only the kinds of fault that have one of these words")
    add("--keep", action="store_true", help="keep a round's folder even if nothing went wrong")
    return parser.parse_args()


def summary(tally: Tally) -> str:
    def listed(counts: Counter[str]) -> str:
        return "".join(f"\n  {count:4}  {name}" for name, count in sorted(counts.items()))

    def marked(kind: str) -> int:
        return sum(len(evidence.marked(kind)) for _, evidence in tally.runs)

    counted = sum(len(evidence.calls_counted) for _, evidence in tally.runs)
    sessions = sum(evidence.view.sessions for _, evidence in tally.runs)
    return (
        f"{tally.faults.total()} faults{listed(tally.faults)}\n"
        f"{len(tally.runs)} runs{listed(Counter(workload for workload, _ in tally.runs))}\n"
        f"{sessions} sessions, for which agents began {marked('began')} times and finished {marked('exited')} times\n"
        f"{marked('called')} model calls, of which {counted} were counted\n"
        f"{tally.refusals.total()} client calls failed and were made again{listed(tally.refusals)}\n"
        f"{len(tally.violations)} violations{''.join(f'{chr(10)}  {wrong}' for wrong in tally.violations)}"
    )


def wanted(layout: str, words: list[str]) -> list[str]:
    return [kind for kind in kinds(layout) if any(word in kind for word in words)]


def play(given: argparse.Namespace, layout: str, count: int, deadline: float, tally: Tally) -> str | None:
    """Plays one round, and says where its folder is if that is kept."""
    chosen, known = wanted(layout, given.only), len(tally.violations)
    with rigged(layout, given.agent_seconds, own_disk=any(kind in chosen for kind in DISK_FAULTS)) as rig:
        possible = {"cut power": rig.image is not None, "fill disk": rig.disk.is_mount()}
        if chosen := [kind for kind in chosen if possible.get(kind, True)]:
            rig.log(f"seed {given.seed}, round {layout}: {count} faults, in {rig.root}")
            tally.faults.update(dict.fromkeys(chosen, 0))  # So the summary shows a kind that never found its victim.
            faults = schedule(random.Random(f"{given.seed} {layout}"), chosen, given.gap)
            asyncio.run(Round(rig, Plan(given.workloads, faults, count, deadline), tally).play())
        rig.keep = given.keep or len(tally.violations) > known
    return f"The round {layout} is kept in {rig.root}. Begin with its faults.log." if rig.keep else None


def main() -> int:
    given = arguments()
    if not (layouts := [layout for layout in given.rounds if wanted(layout, given.only)]):
        names = sorted({kind for layout in given.rounds for kind in kinds(layout)})
        sys.exit(f"--only leaves no fault. The kinds are: {', '.join(names)}.")
    tally, kept = Tally(), []
    started = time.monotonic()
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # Thaws and unmounts, as Ctrl-C does.
    try:
        for number, layout in enumerate(layouts):
            count = len(range(number, given.faults, len(layouts)))
            deadline = started + 60 * given.minutes * (number + 1) / len(layouts)
            kept.append(play(given, layout, count, deadline, tally))
    except pytest.skip.Exception as missing:
        sys.exit(f"{missing}. Install it, or give --rounds sqlite.")
    finally:
        print(f"\nseed {given.seed}, {time.monotonic() - started:.0f} s\n{summary(tally)}")
        print(*filter(None, kept), sep="\n")
    return 1 if tally.violations else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted. The last round was not checked, and its folder is kept.")
