"""What the check of a commit that touches many test files costs, against the bare suite.

python benchmarks/suite_gate.py [FILES]

The commit adds a line to each of the files, so the gate runs the suite twice: as it is, and with the originals.
"""

import os
import subprocess
import sys
import time

from home import report, shell_agent, temporary_client

SUITE = f"{sys.executable} -m pytest -q -p no:cacheprovider"


def main(count: int) -> None:
    os.environ |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    with temporary_client() as (client, root):
        repo = root / "repo"
        for n in range(count):
            (folder := repo / "tests" / f"part{n // 50}").mkdir(parents=True, exist_ok=True)
            (folder / f"test_{n}.py").write_text(f"def test_it():\n    assert len('{n}') < 9\n")
        commit = "git add . && git -c user.name=Benchmark -c user.email=benchmark@localhost commit -qm Tests"
        subprocess.run(commit, shell=True, cwd=repo, check=True)
        task = {
            "prompt": "Touch the tests.",
            "strategy": "single",
            "agent": shell_agent("for file in tests/*/*.py; do echo '# Touched.' >> $file; done"),
            "milestone_validators": [{"id": "gate", "config": {"command": SUITE}}],
        }
        run = client.start(task, repo=repo)
        assert run.wait().verified
        took = next(each.verdict.seconds for each in run.events(types=["check.ended"]) if each.stage == "attempt")
        began = time.monotonic()
        subprocess.run(SUITE, shell=True, cwd=repo, check=True, capture_output=True)
        bare = time.monotonic() - began
    report(f"A check that touches {count:,} test files", f"{took / bare:.2f} x ({took:.1f} s against {bare:.1f} s)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
