"""Reads what set-up is detected from: the files of a lane or a checkout, and what the user has installed."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from doggedly.core.setup import detection
from doggedly.core.setup.project import Project
from doggedly.core.tasks.walk import check_commands
from doggedly.model.task.spec import Task
from doggedly.workspace.git import Env, Git
from doggedly.workspace.ignore import DEPENDENCIES
from doggedly.workspace.start import MAX_FOLDER_FILES, working_folder

MAX_MANIFEST_CHARS = 2_000_000


def read_project(root: Path, checkout: Path, folder: str, checks: Sequence[str], env: Env, *, local: bool) -> Project:
    """The project whose files are in `root`. Without `local`, commands run in a container, with unknown programs."""

    def installed(path: str) -> str | None:
        return _text(checkout / path, 2000) if os.path.exists(checkout / path) else None  # noqa: PTH110

    return Project(
        files=dict.fromkeys(_files(root, env)),
        read=cache(lambda path: _text(root / path, MAX_MANIFEST_CHARS)),
        folder=folder,
        checks=checks,
        installed=cache(installed),
        has_program=lambda name: not local or shutil.which(name, path=env.get("PATH")) is not None,
        has_virtualenv=local,
        active_virtualenv=local and bool(env.get("VIRTUAL_ENV")),
    )


def users_project(task: Task, env: Env) -> Project:
    """The project that a task would run on, as the user's checkout has it now."""
    top, folder = working_folder(Path(task.workspace.repo or "."), task.workspace.folder, env)
    return read_project(top, top, folder, check_commands(task), env, local=task.environment.type == "local")


def detected_commands(task: Task, env: Env) -> list[str]:
    """What a run of the task would be set up with. Nothing, if the task has set-up commands of its own."""
    return detection.commands(users_project(task, env)) if task.environment.detects_setup else []


def _files(root: Path, env: Env) -> list[str]:
    if (root / ".git").exists() and (listing := Git.of_user(root, env).maybe("ls-files", "-z")):
        return listing.split("\0")[:-1]
    found: list[str] = []
    for folder, subfolders, names in os.walk(root):
        if "pyvenv.cfg" in names or len(found) > MAX_FOLDER_FILES:
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if name != DEPENDENCIES and not name.startswith(".")]
        found += [os.path.relpath(Path(folder, name), root) for name in names]
    return found


def _text(path: Path, limit: int) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(limit)
    return ""
