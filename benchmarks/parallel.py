"""How close a run with parallel goals comes to its critical path.

python benchmarks/parallel.py [AGENT_SECONDS]
"""

import sys
import time
from pathlib import Path

from home import report, shell_agent, temporary_client, warm_up

from doggedly import Client

WIDTH, DEPTH = 8, 3


def goals(*, layered: bool) -> list[dict[str, object]]:
    """Each goal depends on the one above it, or if `layered` on all of the layer above."""
    return [
        {
            "id": f"g.{layer}-{n}",
            "check": f"test -f g.{layer}-{n}",
            "depends_on": [f"g.{layer - 1}-{m}" for m in range(WIDTH) if layer and (layered or m == n)],
        }
        for layer in range(DEPTH)
        for n in range(WIDTH)
    ]


def seconds_of(client: Client, repo: Path, agent_seconds: float, *, layered: bool) -> float:
    task = {
        "prompt": "Make the files.",
        "goals": goals(layered=layered),
        "strategy": {"config": {"max_parallel": WIDTH}},
        "agent": shell_agent(f"sleep {agent_seconds}; touch $DOGGEDLY_GOAL_ID"),
        "milestone_validators": [{"id": "gate", "config": {"command": "true"}}],
    }
    started = time.monotonic()
    assert client.start(task, repo=repo).wait().verified
    return time.monotonic() - started


def main(agent_seconds: float) -> None:
    with temporary_client() as (client, root):
        warm_up(client, root / "repo")
        for name, layered in (("chains", False), ("layers", True)):
            took = seconds_of(client, root / "repo", agent_seconds, layered=layered)
            path = DEPTH * agent_seconds
            report(f"24 goals, 8 wide, in {name}", f"{took / path:.2f} x ({took:.1f} s against {path:g} s)", "1.3 x")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 10)
