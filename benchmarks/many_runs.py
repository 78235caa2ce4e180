"""How much longer `inbox` and `list -n 20` take in a home with 5,000 ended runs than in one with 50.

python benchmarks/many_runs.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from home import report

from doggedly.host.settings import Settings
from doggedly.model import events as e
from doggedly.model.payloads.run import RunOptions
from doggedly.store.runs import Store

FEW, MANY, ROUNDS = 50, 5000, 7


def record(home: Path, count: int) -> None:
    at = datetime.now(UTC)
    notices = [e.Notice(at=at, text=str(n)) for n in range(20)]
    events = [e.RunStarted(at=at, name="A run"), *notices, e.RunEnded(at=at, status="succeeded")]
    with closing(Store(Settings(home=home, store=None).store_url)) as store:
        for n in range(count):
            keyed = {str(key): event for key, event in enumerate(events)}
            store.register(f"run-{n}", "", {"prompt": "Work. " * 200}, RunOptions(), keyed)


def timed(home: Path, command: str) -> float:
    env = {"PATH": os.defpath, "HOME": str(home), "DOGGEDLY_HOME": str(home)}
    began = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("doggedly"), *command.split()], env=env, check=True, capture_output=True
    )
    return time.perf_counter() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        homes = [Path(folder, str(count)) for count in (FEW, MANY)]
        for home in homes:
            record(home, int(home.name))
        for command in ("inbox", "list -n 20"):
            rounds = [[timed(home, command) for home in homes] for _ in range(ROUNDS)]
            few, many = map(statistics.median, zip(*rounds, strict=True))
            report(f"{command}, {MANY:,} runs against {FEW}", f"{many / few:.2f} x ({many:.2f} s against {few:.2f} s)")


if __name__ == "__main__":
    main()
