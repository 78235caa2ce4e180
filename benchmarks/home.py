"""A throw-away Doggedly home, and what else the benchmarks share."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from doggedly import Client, Run
from doggedly.host.settings import Settings
from doggedly.host.stack.connect import stack_status


@contextmanager
def temporary_client() -> Iterator[tuple[Client, Path]]:
    """With a folder that holds an empty git repository, `repo`."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        git = ["git", "-C", str(root / "repo"), "-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost"]
        (root / "repo").mkdir()
        for arguments in (["init", "-q", "-b", "main"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
            subprocess.run([*git, *arguments], check=True)
        os.environ["DOGGEDLY_HOME"] = str(root / "home")
        try:
            with Client() as client:
                yield client, root
        finally:
            subprocess.run([Path(sys.executable).with_name("doggedly"), "down"], capture_output=True, check=True)


def shell_agent(script: str) -> dict[str, object]:
    return {"type": "custom", "extra": {"command": ["sh", "-c", script]}}


def warm_up(client: Client, repo: Path) -> None:
    """Starts the stack, and has the workers import what a run needs."""
    task = {"prompt": "Warm up.", "strategy": "single", "agent": shell_agent("touch warm")}
    assert client.start(task, repo=repo).wait().ended


def acceptances(run: Run) -> list[float]:
    """When each piece of work was accepted, in seconds."""
    return [event.at.timestamp() for event in run.events(types=["work.accepted"])]


def workers() -> list[psutil.Process]:
    """The workflow worker and the activity worker."""
    return [psutil.Process(pid) for pid in stack_status(Settings()).pids["workers"]]


def report(measure: str, figure: str) -> None:
    print(f"{measure:<55} {figure}", flush=True)
