"""How close a run with parallel goals comes to its critical path, from its start to its end.

python benchmarks/parallel.py [AGENT_SECONDS]

There are 24 goals, as 8 chains of 3, and one gate that takes half as long as an agent. The path is the baseline, three
agents each with a check, and the clean check. A goal that fails breaks that gate, so the queue must find it.
"""

import sys
import time
from pathlib import Path

from home import report, shell_agent, temporary_client, warm_up

from doggedly import Client

WIDTH, DEPTH = 8, 3
FAILING = "g.0-2|g.1-5|g.2-7"
"""One in each layer, and each of another chain."""


def seconds_of(client: Client, repo: Path, agent: float, check: float, failing: str) -> float:
    goals = [
        {"id": f"g.{layer}-{n}", "depends_on": [f"g.{layer - 1}-{n}"] if layer else []}
        for layer in range(DEPTH)
        for n in range(WIDTH)
    ]
    work = f"case $DOGGEDLY_GOAL_ID in {failing}) [ $DOGGEDLY_ATTEMPT != 1 ] || echo broken;; esac > $DOGGEDLY_GOAL_ID"
    gate = f"sleep {check}; if grep -qs broken g.*; then echo AssertionError; exit 1; fi"
    task = {
        "prompt": "Make the files.",
        "goals": goals,
        "strategy": {"config": {"max_parallel": WIDTH}},
        "agent": shell_agent(f"sleep {agent}; {work}"),
        "milestone_validators": [{"id": "gate", "config": {"command": gate}}],
    }
    started = time.monotonic()
    view = client.start(task, repo=repo).wait()
    assert view.verified
    assert view.sessions == WIDTH * DEPTH + failing.count("g.")
    return time.monotonic() - started


def main(agent: float) -> None:
    cases = {
        "with a check": (agent / 2, "none"),
        "one in eight failing once": (agent / 2, FAILING),
        "with an instant check": (0, "none"),
    }
    with temporary_client() as (client, root):
        warm_up(client, root / "repo")
        for name, (check, failing) in cases.items():
            took, path = seconds_of(client, root / "repo", agent, check, failing), DEPTH * (agent + check) + 2 * check
            report(f"24 goals, 8 wide, {name}", f"{took / path:.2f} x ({took:.1f} s against {path:g} s)")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 10)
