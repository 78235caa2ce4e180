"""A throw-away Doggedly home for the benchmarks."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from doggedly import Client


@contextmanager
def temporary_client() -> Iterator[tuple[Client, Path]]:
    """With a folder that holds an empty git repository, `repo`."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        git = ["git", "-C", str(root / "repo"), "-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost"]
        (root / "repo").mkdir()
        for arguments in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
            subprocess.run([*git, *arguments], check=True)
        os.environ["DOGGEDLY_HOME"] = str(root / "home")
        try:
            with Client() as client:
                yield client, root
        finally:
            subprocess.run([Path(sys.executable).with_name("doggedly"), "down"], capture_output=True, check=True)
