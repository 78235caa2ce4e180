"""The `attach` command."""

import os
import signal
import subprocess
import time
from typing import TYPE_CHECKING, Annotated

import typer

from doggedly.cli.commands.control import PANEL, Session
from doggedly.cli.common import RunId, open_client, say
from doggedly.model.errors import InputError, SetupError

if TYPE_CHECKING:
    from doggedly.client.attaching import OpenSession
    from doggedly.client.sync_client import Run

app = typer.Typer()
_HANDED_BACK = "A person has worked in your folder meanwhile. Look at what they changed, keep it, and go on from there."


@app.command(rich_help_panel=PANEL)
def attach(
    run: RunId,
    session: Session = None,
    shell: Annotated[bool, typer.Option("--shell", help="Open a shell, and not the agent's conversation.")] = False,
) -> None:
    """Pause a run, and take a session over by hand. Leaving hands the work back."""
    from doggedly.views.projections.run import running_sessions

    with open_client() as client:
        found = client.get(run)
        chosen = _choose(found, session)
        was_paused = found.view().status == "paused"
        found.pause()
        try:
            while chosen.id in running_sessions(view := found.view()) and not view.ended:
                time.sleep(0.1)
            chosen = _choose(found, chosen.id)  # It may have finished just then.
            argv = [os.environ.get("SHELL") or "/bin/sh"] if shell else _command(found, chosen)
            say(f"The run is paused. You are in {chosen.folder}, outside the sandbox. Leave to hand it back.", err=True)
            _run_in_foreground(argv, chosen)
            found.steer(_HANDED_BACK)
        finally:
            if not (was_paused or found.view().ended):
                found.resume()
    onward = "resume" if was_paused else "wait"
    say(f"The agent carries on from your changes{' once the run does' * was_paused}: doggedly {onward} {found.id}")


def _choose(run: "Run", wanted: str | None) -> "OpenSession":
    sessions, word = run.open_sessions(), (wanted or "").strip().casefold()
    fitting = [each for each in sessions if each.id == word]
    fitting = fitting or [each for each in sessions if each.id.startswith((word, f"sess-{word}"))]
    if len(fitting) == 1:
        return fitting[0]
    if sessions:
        raise InputError(f"name one of these with --session: {', '.join(each.id for each in sessions)}")
    raise InputError(
        f"run {run.id} has no unfinished session on this machine. Once it has ended, commit on its branch, "
        f"and then: doggedly update {run.id}"
    )


def _command(run: "Run", session: "OpenSession") -> list[str]:
    """A conversation in a container is not on this machine."""
    from doggedly.activities.agents.registry import load_agent
    from doggedly.core.tasks.parse import parse_task

    resuming = getattr(load_agent(session.agent), "interactive", None)
    if resuming and session.conversation and parse_task(run.task()).environment.type == "local":
        return list(resuming(session.conversation))
    return [os.environ.get("SHELL") or "/bin/sh"]


def _run_in_foreground(argv: list[str], session: "OpenSession") -> None:
    """Ctrl-C is for the program. A handler, unlike an ignored signal, is not inherited."""
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        subprocess.run(argv, cwd=session.folder, env=os.environ | {"PWD": str(session.folder)})
    except OSError as error:
        raise SetupError(f"{argv[0]} did not start: {error.strerror}. Set SHELL, and add --shell.") from None
    finally:
        signal.signal(signal.SIGINT, before)
