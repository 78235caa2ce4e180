"""The command for a first run, which needs no key."""

import typer

from doggedly.cli.commands.run import PANEL
from doggedly.cli.common import AsJson

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def demo(as_json: AsJson = False) -> None:
    """Watch Claude Code repair a small project. The model is scripted, so it needs no key.

    Ctrl-C stops the run. Exit codes: 0 succeeded, 1 failed or stopped, 2 bad set-up.
    """
    from doggedly.cli.demo.run import run_demo

    raise typer.Exit(run_demo(as_json=as_json))
