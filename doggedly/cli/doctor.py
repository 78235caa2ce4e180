"""The checks of `doggedly doctor`. They start no server, and call no model."""

import asyncio
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from doggedly.cli.commands import adapters
from doggedly.core.setup import detection
from doggedly.core.text import counted
from doggedly.host.sandbox.means import means_for
from doggedly.host.settings import Settings
from doggedly.host.stack.binary import OTHER_WAYS, find_temporal
from doggedly.host.stack.cluster import cluster_config
from doggedly.host.stack.connect import connect, stack_status
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import DoggedlyError
from doggedly.model.task.environment import Environment
from doggedly.store.database import Database
from doggedly.workspace.remote import require_hub
from doggedly.workspace.repair import repair_hub
from doggedly.workspace.setup import read_project
from doggedly.workspace.start import working_folder

OLDEST_GIT = (2, 38)
MEGABYTES_NEEDED = 200
MEGABYTES_ADVISED = 2000


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "broken"]
    detail: str
    fix: str = ""


def examine(settings: Settings) -> Iterator[tuple[str, Finding]]:
    checks: dict[str, Callable[[], Finding]] = {
        "python": lambda: Finding("ok", f"{platform.python_version()} at {sys.executable}"),
        "git": _git,
        "git-lfs": _git_lfs,
        "temporal": _temporal,
        "home": lambda: _home(settings),
        "store": lambda: _store(settings),
        "hubs": lambda: _hubs(settings),
        "stack": lambda: _stack(settings),
        "sandbox": _sandbox,
        "set-up": _setup,
    }
    if hub := settings.hub:
        checks["hub"] = lambda: _hub(hub)
    for name, check in checks.items():
        try:
            yield name, check()
        except DoggedlyError as error:  # Its message has the fix.
            yield name, Finding("broken", str(error))
        except OSError as error:
            yield name, Finding("broken", str(error), "Repair that path, or set DOGGEDLY_HOME to another folder.")
    yield from _agents()


def _version(*command: str | Path) -> str:
    """What a program prints, or nothing if it does not run."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()


def _git() -> Finding:
    fix = "Install git {}.{} or later.".format(*OLDEST_GIT)
    if not (version := re.search(r"(\d+)\.(\d+)\S*", _version("git", "--version"))):
        return Finding("broken", "not found", fix)
    if (int(version[1]), int(version[2])) < OLDEST_GIT:
        return Finding("broken", f"{version[0]} is too old", fix)
    return Finding("ok", version[0])


def _git_lfs() -> Finding:
    if version := _version("git", "lfs", "version"):
        return Finding("ok", version.split()[0].removeprefix("git-lfs/"))
    return Finding("note", "not found", "Install git-lfs if your repository uses it.")


def _temporal() -> Finding:
    if cluster_config():
        return Finding("ok", "no server program is needed with your own cluster")
    if not (program := find_temporal()):
        return Finding("note", "not installed yet", "`doggedly up` installs it, as does the first run.")
    if not (version := re.search(r"Server ([\d.]+)", _version(program, "--version"))):
        return Finding("broken", f"{program} is not a working Temporal CLI", f"Remove it. Or: {OTHER_WAYS}")
    return Finding("ok", f"server {version[1]} at {program}")


def _home(settings: Settings) -> Finding:
    home = settings.home
    settings.make_home()
    if not os.access(home, os.W_OK | os.X_OK):
        return Finding("broken", f"{home} is not writable", "Repair that, or set DOGGEDLY_HOME to another folder.")
    free = shutil.disk_usage(home).free // 10**6
    detail = f"{home}, {free / 1000:.1f} GB free"
    if free < MEGABYTES_ADVISED:
        verdict: Literal["note", "broken"] = "broken" if free < MEGABYTES_NEEDED else "note"
        return Finding(verdict, detail, "Free some space. `doggedly clean` removes the files of ended runs.")
    return Finding("ok", detail)


def _store(settings: Settings) -> Finding:
    engine = Database(settings.store_url).engine
    engine.dispose()
    # A password can be a query parameter too.
    return Finding("ok", engine.url.set(query={}).render_as_string(hide_password=True))


def _sandbox() -> Finding:
    means = means_for(Environment())
    return Finding("note", means.text, means.fix) if means.lacks else Finding("ok", means.text)


def _hubs(settings: Settings) -> Finding:
    hubs = sorted(settings.hubs.glob("*.git"))
    repairs = {hub: repair_hub(hub, os.environ) for hub in hubs}
    done = [
        f"{hub} was damaged and is repaired ({counted(repair.objects, 'unreadable object')}, "
        f"{counted(len(repair.lost_refs), 'lost ref')})"
        for hub, repair in repairs.items()
        if repair.changed
    ]
    if repos := sorted({repo for repair in repairs.values() for repo in repair.damaged_repos}):
        objects = shlex.join(str(repo / "objects") for repo in repos)
        fix = f"Run `find {objects} -type f -empty -delete` and `git fsck`, and delete the branches that it names."
        return Finding("broken", "; ".join([*done, f"{repos[0]} has empty objects"]), fix)
    if any(repair.lost_refs for repair in repairs.values()):
        return Finding("note", "; ".join(done), "A run that needs a lost commit cannot be resumed. Start it anew.")
    return Finding("note", "; ".join(done)) if done else Finding("ok", f"{len(hubs):,}, with no damage")


def _hub(url: str) -> Finding:
    require_hub(url, os.environ)
    if not cluster_config():
        return Finding("broken", "DOGGEDLY_HUB is for a cluster", "Set TEMPORAL_ADDRESS too, or unset it.")
    return Finding("ok", "the git remote answers")


def _stack(settings: Settings) -> Finding:
    stack = stack_status(settings)
    restart = f"See the logs in {settings.logs}, then run `doggedly down` and `doggedly up`."
    if stack.problem:
        return Finding("broken", stack.problem, "Then run `doggedly up`.")
    if not stack.running:
        if any(stack.pids.values()):
            return Finding("note", "only partly running", "`doggedly up` repairs it, as does the next run.")
        return Finding("ok", "not running; it starts when it is needed")
    asyncio.run(connect(settings, start=False))
    if stack.local and len(stack.pids["workers"]) < 2:
        return Finding("note", "a worker has died and is about to be started again", restart)
    return Finding("ok", f"Temporal answers at {stack.address}")


def _setup() -> Finding:
    """What a run in the current folder would be set up with."""
    try:
        top, folder = working_folder(Path(), None, os.environ)
    except DoggedlyError as error:
        return Finding("note", str(error))
    if top == Path(top.anchor) or top == Path.home().resolve():
        return Finding("ok", "this folder is not a project")
    project = read_project(top, top, folder, [], os.environ, local=True)
    check = detection.usual_check(project)
    project = replace(project, checks=[check] if check else [])
    detail = "; ".join(detection.commands(project)) or "none is detected in this folder"
    # A lane brings its own pip, and a wrapper script is the project's.
    programs = dict.fromkeys(step.commands[0].split()[0] for step in detection.detect(project))
    if missing := [name for name in programs if name != "pip" and "/" not in name and not project.has_program(name)]:
        return Finding("note", detail, f"Install {' and '.join(missing)}, or give a run its own --setup.")
    return Finding("ok", detail)


def _agents() -> Iterator[tuple[str, Finding]]:
    """Only the default agent has to be there."""
    for agent in adapters.describe_agents(os.environ):
        if agent["login"] == "not needed":
            continue
        remedy = adapters.fix(agent)
        verdict: Literal["ok", "note", "broken"] = "note" if remedy or not agent["installed"] else "ok"
        if agent["name"] == AgentSpec().type and not agent["installed"]:
            verdict = "broken"
        yield agent["name"], Finding(verdict, agent["error"] or adapters.state(agent), remedy)
