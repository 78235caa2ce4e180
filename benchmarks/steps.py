"""How fast an agent's steps reach the store in a whole run, with spin detection on and off.

python benchmarks/steps.py [STEPS]
"""

import json
import sqlite3
import sys
import time
from pathlib import Path

from home import report, temporary_client

from doggedly import Client


def lines(count: int) -> list[str]:
    steps = []
    for n in range(count // 2):
        steps.append({"type": "tool_call", "tool_name": "Bash", "content": {"command": f"cat src/module_{n}.py"}})
        steps.append({"type": "observation", "content": {"output": f"def function_{n}():\n" + "    pass\n" * 50}})
    return [json.dumps(step) for step in steps]


def through_a_run(client: Client, root: Path, count: int, spin: bool, env: dict[str, str] | None = None) -> float:
    command = ["sh", "-c", 'touch done; cat "$0"', str(root / "steps")]
    task = {
        "prompt": "Report steps.",
        "strategy": "single",
        "agent": {"type": "custom", "extra": {"command": command, "output_format": "jsonl"}},
        "resources": {"max_steps_per_session": count},
        "spin_detection": {"enabled": spin},
    }
    run = client.start(task, repo=root / "repo", env=env)
    run.wait()
    assert sum(1 for _ in run.events(types=["step"])) == count
    started, ended = run.events(types=["session.started", "session.ended"])
    return count / (ended.at - started.at).total_seconds()


def one_commit_each(root: Path, steps: list[str]) -> float:
    database = sqlite3.connect(root / "plain.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE steps (body TEXT)")
    started = time.perf_counter()
    for step in steps:
        database.execute("INSERT INTO steps VALUES (?)", [step])
    return len(steps) / (time.perf_counter() - started)


def main(count: int) -> None:
    steps = lines(count)
    with temporary_client() as (client, root):
        (root / "steps").write_text("\n".join(steps))
        off, on = (through_a_run(client, root, len(steps), spin) for spin in (False, True))
        plain = one_commit_each(root, steps[:5000])
    figure = f"{on:,.0f} a second ({off:,.0f} with it off; bare SQLite {plain:,.0f})"
    report("Steps stored, spin detection on", figure)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
