"""The `slack` command."""

import re
from typing import Annotated

import typer

from doggedly.cli.commands.serve import Repos
from doggedly.cli.commands.stack import PANEL
from doggedly.cli.common import say, say_json
from doggedly.model.errors import InputError, SetupError

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def slack(
    approver: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", envvar="DOGGEDLY_SLACK_APPROVERS", help="A member who may answer. Repeat it."),
    ] = None,
    channel: Annotated[
        str | None,
        typer.Option(metavar="NAME", envvar="DOGGEDLY_SLACK_CHANNEL", help="For runs whose task names no channel."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Listen for HTTP, in place of Socket Mode.")
    ] = None,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="With --port. By default 127.0.0.1.")] = None,
    repo: Repos = None,
    manifest: Annotated[bool, typer.Option("--manifest", help="Print the app's manifest, and exit.")] = False,
    url: Annotated[str | None, typer.Option(help="With --manifest: the bot's public address, for HTTP mode.")] = None,
) -> None:
    """Run the Slack bot, which posts questions and takes answers."""
    import asyncio

    from doggedly.host.install import install_command
    from doggedly.slack.manifest import manifest as app_manifest

    if manifest:
        say_json(app_manifest(url))
        return
    if url is not None or (host is not None and port is None):
        raise InputError("--url goes with --manifest, and --host with --port.")
    try:
        from doggedly.slack.bot import serve
    except ModuleNotFoundError as error:
        raise SetupError(f"the Slack bot needs {error.name}. Install it: {install_command('slack')}") from None
    address = None if port is None else (host or "127.0.0.1", port)
    asyncio.run(
        serve(_members(approver or []), _channel(channel), address, lambda text: say(text, err=True), repo or [])
    )


def _members(given: list[str]) -> set[str]:
    members = set(" ".join(given).replace(",", " ").split())
    if not members or not all(re.fullmatch(r"[UW][A-Z0-9]{2,30}", member) for member in members):
        raise InputError(
            "name who may answer by member id: --approver U0123456789. In Slack, a profile's menu has Copy member ID."
        )
    return members


def _channel(given: str | None) -> str | None:
    from doggedly.model.task.notifications import wanted_form
    from doggedly.views.notifications import is_url

    if given is not None and (is_url(given) or wanted_form("slack", given)):
        raise InputError("--channel must be a channel such as '#builds' (in quotes) or C0123456789.")
    return given and given.strip()
