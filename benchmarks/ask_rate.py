"""Measures how often the default policy asks, on recorded runs.

    python benchmarks/ask_rate.py FOLDER

FOLDER is as for `spin.py`. Each call is judged alone, with the run's repository as the lane and /tmp writable.
"""

import json
import posixpath
import re
import sys
from collections import Counter
from pathlib import Path

from doggedly.cli.step_files import read_steps
from doggedly.core.policy import PathBoundaries, decide
from doggedly.model.task.permissions import Permissions

SWE_AGENTS_OWN = "edit open create goto scroll_up scroll_down find_file search_file search_dir submit DISCUSSION"


def lane_of(file: Path) -> str:
    agent, *_, task = file.stem.split(".")
    if agent == "openhands":
        found = Counter(re.findall(r"/workspace/\w[\w-]*__[\w.-]*\w", file.read_text()))
        return found.most_common(1)[0][0] if found else "/workspace"
    return "/testbed" if agent == "mini" else f"/{task.rpartition('-')[0]}"


def main(folder: Path) -> None:
    reasons, calls, cut = Counter[str](), 0, 0
    runs, asking = set[Path](), set[Path]()
    for file in folder.glob("*/*.jsonl"):
        boundaries = PathBoundaries(lane_of(file), "/root", ["/tmp"], posixpath.normpath)
        for _, step in read_steps(file):
            tool = step.tool_name or ""
            if step.type != "tool_call" or tool in SWE_AGENTS_OWN.split() or tool.startswith("exit_"):
                continue
            if "[cut " in json.dumps(step.content.get("command")):
                cut += 1
                continue
            calls += 1
            runs.add(file)
            decision = decide(Permissions(), tool if "path" in step.content else "bash", step.content, boundaries)
            if decision.action == "ask":
                asking.add(file)
                reasons[re.sub(r"(?<=/workspace)/\S+|(?<=process )\d+", "", decision.reason.partition(". ")[0])] += 1
    print(f"{calls:,} calls in {len(runs)} runs, and {cut:,} that were cut")
    print(f"{reasons.total()} asked ({reasons.total() / calls:.1%}), in {len(asking)} runs")
    for reason, count in reasons.most_common():
        print(f"{count:5}  {reason}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
