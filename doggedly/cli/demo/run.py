"""Runs the demo: the real runtime and the real Claude Code, with a scripted model that lives in this process."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

from doggedly.cli.common import open_client, say
from doggedly.cli.demo import project
from doggedly.cli.terminal.follow import conclude
from doggedly.cli.terminal.progress import ProgressDisplay
from doggedly.cli.terminal.summary import print_lines, terminal
from doggedly.client.sync_client import Run
from doggedly.model.errors import SetupError
from doggedly.model.views.run import RunView
from doggedly.testing import ScriptedModel

PAUSE_SECONDS = 0.4
"""Before each answer in a terminal, so that a person can read along."""
OPENING = """\
The model in this demo is scripted: it needs no key and costs nothing.
The rest is real: Claude Code, its edits, the tests and the runtime.
It repairs two bugs. One repair is wrong, so a check sends it back.
"""
CLOSING = """
That model was scripted. For a real run, set ANTHROPIC_API_KEY or log in to
Claude Code, and type in a repository of yours:

  doggedly run --prompt "Make the failing tests pass" --check "pytest -q"\
"""


def run_demo(*, as_json: bool) -> int:
    """Returns the exit code. The project stays in its temporary folder, to be looked at."""
    console = terminal(err=as_json)
    path = _path()
    print_lines(console, [Text(OPENING)])
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    root = Path(tempfile.mkdtemp(prefix="doggedly-demo-"))
    pause = PAUSE_SECONDS if console.is_terminal else 0
    with ScriptedModel(project.script(pause)) as model, open_client() as client:
        env = {"PATH": path, **model.env(root / "home")}
        (root / "home").mkdir()
        _make_project(root / "timesheet", env)
        try:
            run = client.start(project.TASK, repo=root / "timesheet", unattended=True, env=env)
        except KeyboardInterrupt:
            say("\nInterrupted before the run began, so it is cancelled.", err=True)
            return 1
        view = _follow_to_end(run, console)
    code = conclude(view, as_json=as_json)
    if code == 0:
        print_lines(console, [Text(CLOSING)])
    return code


def _path() -> str:
    """This Python, git and the system's own programs."""
    if not (git := shutil.which("git")):
        raise SetupError("git is not on PATH. Install it, and run the demo again.")
    return os.pathsep.join([str(Path(sys.executable).parent), str(Path(git).parent), os.defpath])


def _make_project(folder: Path, env: dict[str, str]) -> None:
    folder.mkdir()
    for name, text in project.FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    git = ["git", "-c", "user.name=Doggedly", "-c", "user.email=doggedly@localhost"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Add a timesheet"]):
        subprocess.run([*git, *arguments], cwd=folder, env=env | {"GIT_CONFIG_NOSYSTEM": "1"}, check=True)


def _follow_to_end(run: Run, console: Console) -> RunView:
    """Follows the run, and stops it however this function is left, because the scripted model ends with it."""
    try:
        say(f"run {run.id}", err=console.stderr)
        progress = ProgressDisplay(run, console, 0, "The model is scripted. Ctrl-C stops the run")
        with progress.shown():
            run.wait(on_change=progress.update)
    except KeyboardInterrupt:
        say("\nStopping the run, because its model ends with this command.", err=True)
    finally:
        view = run.stop()
    return view
