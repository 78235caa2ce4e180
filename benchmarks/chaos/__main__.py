"""Breaks a real stack at seeded random moments, and checks that every run ends as an undisturbed one does."""

import argparse
import asyncio
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from temporalio.runtime import Runtime, TelemetryConfig

from benchmarks.chaos.faults import kinds, schedule
from benchmarks.chaos.rig import rigged
from benchmarks.chaos.rounds import Tally, play
from benchmarks.chaos.user import FILES

STORES = ("sqlite", "postgres")


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10_000), help="by default a new one")
    add("--faults", type=int, default=200, help="how many, shared between the stores (200)")
    add("--gap", type=positive, default=3, help="mean seconds between two faults (3)")
    add("--agent-seconds", type=positive, default=0.7, help="how long each of a session's two model calls takes (0.7)")
    add("--stores", nargs="+", choices=STORES, default=STORES, help="each gets a round, on a stack of its own")
    add("--workloads", nargs="+", choices=FILES, default=list(FILES), help="one run of each is open at a time")
    add("--only", nargs="+", default=[""], metavar="WORD", help="only the kinds of fault that have one of these words")
    add("--keep", type=Path, metavar="FOLDER", help="copy the homes, the repositories and the agents' accounts there")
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


def main() -> int:
    given = arguments()
    tally = Tally()
    started = time.monotonic()
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # Thaws and unmounts, as Ctrl-C does.
    Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=None)))  # It would report each retried request.
    print(f"seed {given.seed}")
    for number, store in enumerate(given.stores):
        with rigged(store, given.agent_seconds, given.keep) as rig:
            if not (deck := [kind for kind in kinds(rig) if any(word in kind for word in given.only)]):
                sys.exit(f"--only leaves no fault for {store}. The kinds are: {', '.join(sorted(set(kinds(rig))))}.")
            faults = schedule(random.Random(f"{given.seed} {store}"), deck, given.gap)
            share = len(range(number, given.faults, len(given.stores)))
            print(f"{share} faults with the store on {store}")
            asyncio.run(play(rig, given.workloads, faults, share, tally))
    print(f"\nseed {given.seed}, {time.monotonic() - started:.0f} s\n{summary(tally)}")
    return 1 if tally.violations else 0


if __name__ == "__main__":
    sys.exit(main())
