"""The `setup` command."""

from typing import Annotated

import typer

from doggedly.cli.common import AsJson

app = typer.Typer()


@app.command(rich_help_panel="Write")
def setup(
    check: Annotated[str | None, typer.Option(metavar="CMD", help="Your test command, if you know it.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="The agent.", show_default="claude_code")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The agent's model.")] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="DIR", help="The project.", show_default="the current folder")
    ] = None,
    dirty: Annotated[bool, typer.Option("--dirty", help="Start from the uncommitted files too.")] = False,
    max_usd: Annotated[float | None, typer.Option(metavar="N", help="Dollars, for all tries together.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Start without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Have an agent work out the set-up and the check, prove them in a clean checkout, and write doggedly.yaml.

    Exit codes: 0 written, 1 nothing was proved, 2 bad input or set-up.
    """
    from doggedly.cli.launch.setup_run import work_out_setup

    flags = {"agent": agent, "model": model, "repo": repo}
    raise typer.Exit(work_out_setup(check, flags, max_usd, dirty=dirty, yes=yes, as_json=as_json))
