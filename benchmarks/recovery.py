"""How soon an agent works again after the local activity worker is killed.

python benchmarks/recovery.py
"""

import statistics
import time
from pathlib import Path

from home import report, shell_agent, temporary_client, warm_up, workers

KILLS = 2
"""On each stack. The supervisor waits before it starts a worker that has died more often in a row."""
STACKS = 3


def starts(marks: Path) -> int:
    return len(marks.read_text()) if marks.exists() else 0


def seconds_until(marks: Path, count: int) -> float:
    began = time.monotonic()
    while starts(marks) < count:
        time.sleep(0.01)
    return time.monotonic() - began


def on_one_stack() -> list[float]:
    with temporary_client() as (client, root):
        warm_up(client, root / "repo")
        marks, times = root / "marks", []
        task = {"prompt": "Wait.", "strategy": "single", "agent": shell_agent(f"echo >> {marks}; sleep 600")}
        run = client.start(task, repo=root / "repo")
        seconds_until(marks, 1)
        for count in range(2, KILLS + 2):
            time.sleep(1)
            next(worker for worker in workers() if "activity" in worker.cmdline()).kill()
            times.append(seconds_until(marks, count))
        run.stop()
    return times


if __name__ == "__main__":
    found = [seconds for _ in range(STACKS) for seconds in on_one_stack()]
    report("Working again after a worker's death", f"{statistics.median(found):.1f} s, and at most {max(found):.1f} s")
