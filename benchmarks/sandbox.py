"""What the sandbox adds to one command, from working out its paths to the command's exit.

python benchmarks/sandbox.py
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from home import report

from doggedly.activities.environments.confined import Confined
from doggedly.activities.environments.host_paths import LanePlaces
from doggedly.activities.environments.local import Local
from doggedly.activities.environments.venue import Sandbox
from doggedly.host.sandbox.means import Means, probe
from doggedly.model.task.environment import Environment

ROUNDS = 101
USUAL = (".ssh", ".aws", ".kube", ".config/gh", ".gnupg", "project", "state/runs/r/lanes/1", "state/hubs/h/objects")


def timed(sandbox: Sandbox, cwd: Path) -> float:
    started = time.perf_counter()
    launch = sandbox.launch(sandbox.shell(":"), cwd, sandbox.env)
    subprocess.run(launch.argv, env=launch.env, cwd=cwd, check=True)
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        for name in USUAL:
            (home / name).mkdir(parents=True)
        lane, env = home / "state/runs/r/lanes/1", {"HOME": str(home), "PATH": os.environ["PATH"]}
        places = LanePlaces(home / "project", home / "state", lane.parent, [lane], [home / USUAL[-1]], [], [])
        rows = {
            probe().kind: (probe(), Environment()),
            "Landlock": (Means("Landlock"), Environment()),
            "with no network": (probe(), Environment(network="none")),
        }
        for name, (means, spec) in rows.items():
            confined = Confined(means, spec, Local(env), env, places, lane, lane)
            pairs = [(timed(confined, lane), timed(Local(env), lane)) for _ in range(ROUNDS)]
            inside, bare = (statistics.median(times) * 1000 for times in zip(*pairs, strict=True))
            figure = f"{inside / bare:.1f} x a bare shell ({inside:.1f} ms against {bare:.1f} ms)"
            report(f"A command, {name}", figure)


if __name__ == "__main__":
    main()
