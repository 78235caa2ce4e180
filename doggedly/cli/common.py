"""What the commands that deal with runs share: options, the client, and printing."""

import importlib
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doggedly.model.errors import SetupError

if TYPE_CHECKING:
    from doggedly.client.sync_client import Client

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or a unique prefix of it.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value on stdout, and nothing else there.")]
Timeout = Annotated[
    float | None,
    typer.Option(min=0, max=1e9, metavar="SECONDS", help="Exit with 4 after this long. The run goes on."),
]


@contextmanager
def open_client() -> Iterator["Client"]:
    from sqlalchemy.exc import InterfaceError, OperationalError

    from doggedly.client.sync_client import Client

    with Client(on_warning=lambda text: say(f"warning: {text}", err=True)) as client:
        try:
            yield client
        except (OperationalError, InterfaceError) as error:
            raise SetupError(f"the store failed: {str(error.orig).strip()}\nRepair that, and try again.") from None


def say(text: str, *, err: bool = False) -> None:
    """Prints text, whoever wrote it, as text."""
    from doggedly.core.text import plain

    print(plain(text), file=sys.stderr if err else sys.stdout, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None), flush=True)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def need_extra(extra: str, purpose: str, *modules: str) -> None:
    from doggedly.host.install import install_command

    for module in modules:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise SetupError(f"{purpose} needs {error.name}. Install it: {install_command(extra)}") from None
        except ImportError as error:  # Graphviz's wheel needs glib and X11 libraries, which slim systems lack.
            raise SetupError(f"{purpose} cannot load {module}: {error}. Install that system library.") from None
