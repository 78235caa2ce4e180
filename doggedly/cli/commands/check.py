"""The `check` command."""

from typing import Annotated

import typer

from doggedly.cli.common import AsJson, RunId, open_client, say, say_json

app = typer.Typer()


@app.command(rich_help_panel="Control")
def check(
    run: RunId,
    validator: Annotated[str, typer.Argument(metavar="ID", help="One of the run's validators.", show_default=False)],
    as_json: AsJson = False,
) -> None:
    """Run a validator on a run's accepted work. Exits 0 if it passes, and 1 if it fails."""
    from doggedly.views.wording import finding

    with open_client() as client:
        verdict = client.get(run).check(validator)
    if as_json:
        say_json(verdict.model_dump(mode="json"))
    else:
        if verdict.output:
            say(verdict.output)
        say(f"{verdict.gate} {'passed' if verdict.passed else 'failed'} on {verdict.commit[:8]}{finding(verdict)}")
    raise typer.Exit(0 if verdict.passed else 1)
