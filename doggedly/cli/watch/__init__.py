"""The `watch` command. It reads the store, and starts no server and no worker unless it is given an order to send."""

import sys
from typing import Annotated

import typer

from doggedly.cli.common import RunId, Timeout, can_ask, open_client, say

app = typer.Typer()


@app.command(rich_help_panel="Read")
def watch(
    run: RunId,
    timeout: Timeout = None,
    stay: Annotated[bool, typer.Option("--stay", help="Keep the view open after the run has ended.")] = False,
) -> None:
    """Watch a run live until it ends, with keys to answer, steer and pause. In a pipe, print plain lines.

    Exit codes: 0 succeeded or left, 1 failed or stopped, 2 bad set-up, 3 or 4 --timeout passed (3 if it needs you).
    """
    from doggedly.cli.terminal.follow import TIMED_OUT, conclude
    from doggedly.cli.terminal.summary import terminal
    from doggedly.model.errors import InputError

    on_screen = can_ask() and sys.stdout.isatty() and not terminal().is_dumb_terminal
    if stay and not on_screen:
        raise InputError("--stay is for the live view, which needs a terminal. Leave it out.")
    with open_client() as client:
        found = client.get(run)
        if not on_screen:
            from doggedly.cli.watch.piped import print_until_ended

            timed_out = print_until_ended(found, timeout)
        elif found.view().ended and not stay:
            timed_out = False
            say(f"The run has ended. To look through it: doggedly watch {found.id} --stay", err=True)
        else:
            from doggedly.cli.watch.screen import show_until_ended

            timed_out = show_until_ended(found, timeout, stay=stay)
        if (view := found.view()).ended:
            raise typer.Exit(conclude(found.wait(), as_json=False, run=found))
        why = f"The {timeout:g} s of --timeout have passed." if timed_out else "Detached."
        say(f"{why} The run goes on.", err=True)
        needs_a_person = conclude(view, as_json=False)
        raise typer.Exit((needs_a_person or TIMED_OUT) if timed_out else 0)
