"""The `doggedly` command. Each module imports what is slow inside its commands, so that `--help` stays quick."""

import sys

import typer

from doggedly.cli import authoring, control, demo, reading, running, stack
from doggedly.model.errors import DoggedlyError

app = typer.Typer(
    name="doggedly",
    help="Make coding agents finish long jobs: a verified branch, within budget, whatever crashed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (running, demo, authoring, reading, control, stack):
    app.add_typer(group.app)


def main() -> None:
    try:
        app()
    except DoggedlyError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
