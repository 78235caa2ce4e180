"""What a goal costs, with an instant agent and one gate, against a shell loop that does the same without durability.

python benchmarks/overhead.py [GOALS]
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from home import acceptances, report, shell_agent, temporary_client, warm_up

from doggedly import Client

AGENT = "echo $DOGGEDLY_GOAL_ID > done"
GATE = "test -f done"
ROUNDS = 3


def task(count: int, description: str = "") -> dict[str, object]:
    return {
        "prompt": "Write the file.",
        "goals": [{"id": f"g.{n}", "description": description} for n in range(count)],
        "agent": shell_agent(AGENT),
        "milestone_validators": [{"id": "gate", "config": {"command": GATE}}],
    }


def in_doggedly(client: Client, repo: Path, count: int) -> float:
    """From the first acceptance to the last but one, which leaves out the set-up and the clean checkout."""
    run = client.start(task(count + 2), repo=repo)
    assert run.wait().verified
    first, *_, last, _ = acceptances(run)
    return (last - first) / count


def in_a_loop(folder: Path, count: int) -> float:
    commit = "git add -A && git -c user.name=Benchmark -c user.email=benchmark@localhost commit -qm Work"
    loop = f"for n in $(seq {count}); do DOGGEDLY_GOAL_ID=g.$n sh -c '{AGENT}' && {commit} && sh -c '{GATE}'; done"
    subprocess.run(["git", "init", "-q", folder], check=True)
    started = time.monotonic()
    subprocess.run(["bash", "-ec", loop], cwd=folder, check=True)
    return (time.monotonic() - started) / count


def main(count: int) -> None:
    with temporary_client() as (client, root):
        warm_up(client, root / "repo")
        rounds = [(in_doggedly(client, root / "repo", count), in_a_loop(root / str(n), count)) for n in range(ROUNDS)]
    ours, loop = map(statistics.median, zip(*rounds, strict=True))
    report("Overhead per goal", f"{ours / loop:.1f} x ({ours * 1000:.0f} ms against {loop * 1000:.1f} ms)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
