"""What a checkpoint of a large repository costs, against `git add -A` and `git commit`.

python benchmarks/checkpoint.py [FILES]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from home import report

from doggedly.workspace.lane import Lane
from doggedly.workspace.start import pin

ROUNDS = 9
COMMIT = "git add -A && git -c gc.auto=0 -c user.name=Benchmark -c user.email=benchmark@localhost commit -qm Work"


def timed(folder: Path, round: int, commit: Callable[[], object]) -> float:
    for n in range(10):
        (folder / str(n) / "0.txt").write_text(f"{round}\n")
    (folder / f"new-{round}.txt").write_text("new\n")
    started = time.perf_counter()
    commit()
    return time.perf_counter() - started


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root, repo = Path(folder), Path(folder, "repo")
        for n in range(count):
            (repo / str(n // 100)).mkdir(parents=True, exist_ok=True)
            (repo / str(n // 100) / f"{n % 100}.txt").write_text(f"{n}\n")
        subprocess.run(f"git init -q && {COMMIT}", shell=True, cwd=repo, check=True)
        origin = pin(repo, run="bench", ref="HEAD", dirty=False, copy=[], hubs=root / "hubs", env=os.environ)
        lane = Lane(root / "lane", origin, "bench", os.environ)
        commits = [origin.base]
        ours, gits = [], []
        for round in range(ROUNDS):
            lane.checkout(commits[-1])
            ours.append(timed(lane.path, round, lambda: commits.append(lane.commit(commits[-1], "Work", "work"))))
            gits.append(timed(repo, round, lambda: subprocess.run(COMMIT, shell=True, cwd=repo, check=True)))
        assert len(set(commits)) == ROUNDS + 1
    checkpoint, git = statistics.median(ours), statistics.median(gits)
    figure = f"{checkpoint / git:.2f} x ({checkpoint * 1000:.0f} ms against {git * 1000:.0f} ms)"
    report(f"A checkpoint of {count:,} files", figure)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
