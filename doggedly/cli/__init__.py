"""The `doggedly` command. Each module imports what is slow inside its commands, so that `--help` stays quick."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from doggedly.cli import demo, watch
from doggedly.cli.commands import (
    adapters,
    attach,
    author,
    automation,
    compare,
    completion,
    control,
    follow_ups,
    forks,
    packages,
    read,
    run,
    saved,
    serve,
    service,
    setup,
    slack,
    spin,
    stack,
    visualize,
)
from doggedly.cli.common import say
from doggedly.cli.launch.target_flags import Commands
from doggedly.model.errors import DoggedlyError

app = typer.Typer(
    name="doggedly",
    cls=Commands,
    help="Make coding agents finish long jobs: a verified branch, within budget, whatever crashed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for group in (
    run,
    follow_ups,
    forks,
    automation,
    demo,
    author,
    setup,
    visualize,
    saved,
    packages,
    completion,
    adapters,
    spin,
    read,
    watch,
    compare,
    control,
    attach,
    stack,
    service,
    serve,
    slack,
):
    app.add_typer(group.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"doggedly {version('doggedly')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Most commands spend their time importing, and a tenth of that went to collecting garbage that is not there.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except DoggedlyError as error:
        say(f"error: {error}", err=True)
        raise SystemExit(2) from None
