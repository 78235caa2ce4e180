"""How long the reading commands take, against the import of Temporal's client.

python benchmarks/startup.py
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from home import report, temporary_client, warm_up

ROUNDS = 9


def timed(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    doggedly = Path(sys.executable).with_name("doggedly")
    with temporary_client() as (client, root):
        for _ in range(20):
            warm_up(client, root / "repo")
        commands = [(sys.executable, "-c", "import temporalio.client"), (doggedly, "--help"), (doggedly, "list")]
        commands.append((doggedly, "show", client.list()[0].id))
        rounds = [[timed(*command) for command in commands] for _ in range(ROUNDS)]
    baseline, *ours = map(statistics.median, zip(*rounds, strict=True))
    for (_, name, *_), took in zip(commands[1:], ours, strict=True):
        report(
            f"doggedly {name}",
            f"{took / baseline:.2f} x ({took * 1000:.0f} ms against {baseline * 1000:.0f} ms)",
        )


if __name__ == "__main__":
    main()
