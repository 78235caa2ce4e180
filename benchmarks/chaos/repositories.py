"""Reads the user's repository and the hubs with git itself, and not through the runtime."""

import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path


def git(folder: Path, *args: str) -> subprocess.CompletedProcess[str]:
    command = ["git", "-C", str(folder), "-c", "user.name=Chaos", "-c", "user.email=chaos@localhost", *args]
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


def damage(repositories: Iterable[Path]) -> Iterator[str]:
    """One line for each repository that `git fsck` fails on."""
    for folder in repositories:
        if (done := git(folder, "fsck", "--full", "--no-dangling", "--no-progress")).returncode:
            first, *rest = (done.stderr + done.stdout).splitlines() or [""]
            yield f"git fsck exits {done.returncode} in {folder}: {first} (and {len(rest)} more lines)"


def files_on(repo: Path, branch: str) -> dict[str, str | None]:
    """The content by path, or None where it cannot be read."""
    paths = git(repo, "ls-tree", "-r", "-z", "--name-only", branch).stdout.split("\0")[:-1]
    shown = {path: git(repo, "cat-file", "blob", f"{branch}:{path}") for path in paths}
    return {path: None if done.returncode else done.stdout for path, done in shown.items()}
