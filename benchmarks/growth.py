"""Whether the end of a long run is slower, or its workers larger, than its beginning.

python benchmarks/growth.py [GOALS] [BYTES_PER_GOAL]
"""

import statistics
import sys
import time
from itertools import pairwise

from home import acceptances, report, temporary_client, warm_up, workers
from overhead import task

AROUND = 40
"""Goal 20 stands for the median of the first so many, and the last goal for that of the last so many."""


def main(count: int = 2000, size: int = 0) -> None:
    with temporary_client() as (client, root):
        warm_up(client, root / "repo")
        processes = workers()
        sizes = []
        run = client.start(task(count, "x" * size), repo=root / "repo")
        while not run.view().ended:
            sizes.append(sum(process.memory_info().rss for process in processes) / 2**20)
            time.sleep(2)
        assert run.wait().verified
        times = [after - before for before, after in pairwise(acceptances(run)[:-1])]
    early, late = statistics.median(times[:AROUND]), statistics.median(times[-AROUND:])
    figure = f"{late / early:.2f} x ({late * 1000:.0f} ms against {early * 1000:.0f} ms)"
    report(f"Goal {count:,} against goal 20", figure)
    quarters = [max(sizes[len(sizes) * n // 4 : len(sizes) * (n + 1) // 4]) for n in range(4)]
    report("Workers' peak memory, by quarter", ", ".join(f"{size:.0f}" for size in quarters) + " MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
