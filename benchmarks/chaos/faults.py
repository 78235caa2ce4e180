"""The kinds of fault, and the seeded order in which they come."""

import errno
import os
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from doggedly.workflows.runtime.activities import HEARTBEAT_TIMEOUT

LAYOUTS = ("sqlite", "postgres", "cluster")
DISK_FAULTS = ("cut power", "fill disk")
_BEYOND_THE_HEARTBEAT = 0.15
"""The share of freezes and outages that last longer than the heartbeat timeout."""


@dataclass(frozen=True)
class Fault:
    kind: str
    after: float
    """Seconds since the fault before it."""
    seconds: float
    """Until what lasts is repaired."""
    pick: float
    """Chooses among the agents, the workers, or the runs and their events."""


def kinds(layout: str) -> list[str]:
    """Each kind as often as it comes in one pass. Those that hold up every run for long are rare."""
    working = ("workflow worker", "activity worker", "server", "agent")
    counts = {f"{verb} {victim}": 3 for verb in ("freeze", "starve") for victim in working}
    counts |= {"kill workflow worker": 2, "kill activity worker": 2, "kill server": 2, "kill agent": 4}
    counts |= {"kill client": 1, "reset run": 3}
    if layout != "sqlite":
        counts |= {"kill database": 1, "freeze database": 2}
    if layout == "cluster":
        counts |= {"stall network": 6, "refuse network": 6}
    else:
        counts |= {"kill supervisor": 1, "freeze supervisor": 1, "freeze stack": 1, "cut power": 3, "fill disk": 2}
    return [kind for kind, count in counts.items() for _ in range(count)]


def schedule(chance: random.Random, kinds: list[str], gap: float) -> Iterator[Fault]:
    """Goes through the shuffled kinds again and again, so that each gets its share of a short round too."""
    while True:
        for kind in chance.sample(kinds, len(kinds)):
            yield Fault(kind, chance.expovariate(1 / gap), _seconds(chance, kind), chance.random())


def _seconds(chance: random.Random, kind: str) -> float:
    heartbeat = HEARTBEAT_TIMEOUT.total_seconds()
    long = chance.random() < _BEYOND_THE_HEARTBEAT
    if kind.endswith("network"):  # A long one outlasts the half minute after which a run moves to another worker.
        return chance.uniform(35, 45) if long else chance.uniform(1, heartbeat + 5)
    if long or kind == "freeze stack":
        return chance.uniform(heartbeat + 1, heartbeat + 5)
    return chance.uniform(3, 8) if kind.startswith("starve") else chance.uniform(0.5, 4)


def top_up(ballast: Path) -> None:
    """Grows the file by all the space that is free. It writes no data, which keeps an image quick to copy."""
    assert ballast.parent.is_mount(), "only the harness's own disk may be filled"
    with ballast.open("ab") as file:
        for step in (2**26, 2**20, 2**12):
            try:
                while True:
                    os.posix_fallocate(file.fileno(), os.fstat(file.fileno()).st_size, step)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
