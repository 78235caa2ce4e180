"""The `service` commands."""

from typing import TYPE_CHECKING

import typer

from doggedly.cli.commands.stack import PANEL
from doggedly.cli.common import AsJson, say, say_json
from doggedly.model.errors import InputError, SetupError

if TYPE_CHECKING:
    from doggedly.host.stack.service import Service

commands = typer.Typer(no_args_is_help=True, help="Have local runs carry on after a reboot, with no command typed.")
app = typer.Typer()
app.add_typer(commands, name="service", rich_help_panel=PANEL)


@commands.command()
def install() -> None:
    """Add a systemd user unit or a launchd agent that starts the stack with this shell's settings."""
    from doggedly.host.secrets.keys import read_keys
    from doggedly.host.stack.cluster import cluster_config

    service = _to_change()
    if cluster_config():
        raise SetupError("The service starts the local stack, and this shell uses a cluster. Unset TEMPORAL_ADDRESS.")
    read_keys()  # A bad key is refused now, and not at the next boot.
    service.install()
    say(f"Installed {service.file}\n{service.caveat() or 'It starts with the machine.'}")


@commands.command()
def uninstall() -> None:
    """Remove it."""
    service = _to_change()
    say(f"Removed {service.file}" if service.uninstall() else "The service is not installed.")


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Show whether it is installed, and when it starts."""
    from doggedly.host.settings import Settings
    from doggedly.host.stack.service import service_of

    service = service_of(Settings())
    installed = service.file.exists()
    problem, caveat = (service.problem(), service.caveat()) if installed else (None, None)
    if as_json:
        at_boot = installed and not (problem or caveat)
        say_json({"installed": installed, "file": str(service.file), "at_boot": at_boot, "problem": problem})
    elif not installed:
        say("The service is not installed. `doggedly service install` adds it.")
    elif problem:
        say(f"{service.file} is installed, but {problem}. Run `doggedly service install` again.")
    else:
        say(f"{service.file} is installed.\n{caveat or 'It starts with the machine.'}")


def _to_change() -> "Service":
    from doggedly.host.processes import current_tag
    from doggedly.host.settings import Settings
    from doggedly.host.stack.service import service_of

    if tag := current_tag():
        raise InputError(f"An agent or check of run {tag.run} may not change the service. Use your own terminal.")
    return service_of(Settings())
