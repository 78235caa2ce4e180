"""The `serve` command, and what the `--open` flags do."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

import typer

from doggedly.cli.commands.stack import PANEL
from doggedly.cli.common import AsJson, need_extra, say
from doggedly.model.errors import InputError, SetupError

app = typer.Typer()
_SHORT_TOKEN = 16

Repos = Annotated[
    list[str] | None, typer.Option(metavar="DIR", help="A repository in which saved tasks may be started. Repeatable.")
]


@app.command(rich_help_panel=PANEL)
def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8780,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", envvar="DOGGEDLY_WEB_HOSTS", help="A name that leads here. Repeatable."),
    ] = None,
    temporal_ui: Annotated[
        str | None, typer.Option(metavar="URL", envvar="DOGGEDLY_TEMPORAL_UI", help="A cluster's Web UI, to link to.")
    ] = None,
    repo: Repos = None,
    browse: Annotated[bool, typer.Option("--open", help="Open it in your browser.")] = False,
    as_json: AsJson = False,
) -> None:
    """Serve the dashboard and its HTTP API. DOGGEDLY_WEB_TOKEN sets its token."""
    need_web()
    from doggedly.host.settings import Settings
    from doggedly.web import server
    from doggedly.web.discovery import TOKEN_VARIABLE, home_token, ticket

    hosts = _host_names(allow_host or [])
    if not host.strip():
        raise InputError("--host is empty. Give 127.0.0.1 for this machine alone, or 0.0.0.0 for every interface.")
    if temporal_ui and not re.match(r"https?://\S+$", temporal_ui):
        raise InputError("--temporal-ui must be a URL such as http://localhost:8233.")
    settings = Settings()
    token = home_token(settings)
    fixed = os.environ.get(TOKEN_VARIABLE, "").strip()
    if len(token) < _SHORT_TOKEN:
        say("warning: the token is short enough to guess. `openssl rand -hex 24` makes a good one.", err=True)

    def listening(url: str) -> None:
        if as_json:
            print(json.dumps({"url": url, "token": token}), flush=True)
        elif fixed:  # This output is often a container's log.
            say(f"The dashboard is at {url}\nSign in with the value of {TOKEN_VARIABLE}. Ctrl-C ends it.")
        else:
            say(f"The dashboard is at {url}#token={token}\nCtrl-C ends it, and no run.")
        if browse:
            threading.Thread(target=open_page, args=[f"{url}#token={ticket(token)}"], daemon=True).start()

    server.serve(settings, token, host.strip(), port, listening, hosts=hosts, temporal_ui=temporal_ui, repos=repo or [])


def need_web() -> None:
    need_extra("web", "the dashboard", "fastapi", "pygraphviz", "sse_starlette", "uvicorn")


def open_run(run: str) -> None:
    """Opens a run's page in the browser. The run has begun, so a dashboard that fails is only a warning."""
    from doggedly.host.settings import Settings
    from doggedly.web.discovery import home_token, running_dashboard, ticket

    try:
        token = home_token(settings := Settings())
        url = running_dashboard(settings, token)
    except SetupError as error:
        say(f"warning: {error}", err=True)
        return
    say(f"dashboard {url}#/runs/{run}", err=True)
    open_page(f"{url}#token={ticket(token)}&run={quote(run)}")


def open_page(url: str) -> None:
    """Opens a URL from a process of its own, as a browser may print, or stay in the foreground."""
    opener = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
    nothing = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-I", "-c", opener, url], stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True
    )
    with suppress(subprocess.TimeoutExpired):
        if process.wait(2):
            say(f"No browser could be opened. Open {url}", err=True)


def _host_names(given: list[str]) -> list[str]:
    names = " ".join(given).replace(",", " ").lower().split()
    for name in names:
        if not re.fullmatch(r"[a-z0-9_.:-]+", name) or name.count(":") == 1:
            raise InputError(
                f"--allow-host takes a name such as doggedly.example.com, with no scheme or port: {name!r}"
            )
    return names
