"""The commands that manage processes: up, down, status, env, doctor and worker."""

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from doggedly.model.errors import InputError, SetupError

if TYPE_CHECKING:
    from doggedly.host.settings import Settings

app = typer.Typer()
PANEL = "Processes"


class Role(StrEnum):
    workflow = "workflow"
    activity = "activity"


@app.command(rich_help_panel=PANEL)
def up() -> None:
    """Start the local Temporal server and workers. Any command that needs them does so too."""
    import asyncio

    from doggedly.host.settings import Settings
    from doggedly.host.stack.connect import connect

    settings = Settings()
    asyncio.run(connect(settings))
    print(_describe(settings))


@app.command(rich_help_panel=PANEL)
def down() -> None:
    """Stop the local server, the workers and their agents. Open runs carry on at the next start."""
    from doggedly.host.processes import current_tag
    from doggedly.host.settings import Settings
    from doggedly.host.stack.connect import stop_stack

    settings = Settings()
    if tag := current_tag(settings.home):
        raise InputError(f"An agent or check of run {tag.run} may not stop the stack. Use your own terminal.")
    stopped = stop_stack(settings)
    print("Stopped. Open runs carry on at the next start." if stopped else "The local stack is not running.")


@app.command(rich_help_panel=PANEL)
def status(as_json: Annotated[bool, typer.Option("--json", help="Print one JSON value.")] = False) -> None:
    """Show the server's address, its Web UI and the local processes. Starts nothing."""
    from dataclasses import asdict

    from doggedly.host.settings import Settings
    from doggedly.host.stack.connect import owner_env, stack_status

    settings = Settings()
    if as_json:
        print(json.dumps(asdict(stack_status(settings)) | {"client_env": owner_env(settings)}))
    else:
        print(_describe(settings))


@app.command(rich_help_panel=PANEL)
def env() -> None:
    """Print the variables with which your own Temporal clients reach the local server: eval "$(doggedly env)"."""
    import asyncio
    import shlex

    from doggedly.host.processes import current_tag
    from doggedly.host.settings import Settings
    from doggedly.host.stack.cluster import cluster_config
    from doggedly.host.stack.connect import connect, owner_env

    settings = Settings()
    if tag := current_tag(settings.home):
        raise InputError(f"An agent or check of run {tag.run} may not have the server's key. Use your own terminal.")
    if cluster_config():
        print("# This shell uses a cluster, whose settings you already have.")
        return
    asyncio.run(connect(settings))
    for name, value in owner_env(settings).items():
        print(f"export {name}={shlex.quote(value)}")


@app.command(rich_help_panel=PANEL)
def doctor() -> None:
    """Check this machine's set-up and say how to repair it. Starts no agent and spends nothing."""
    from doggedly.cli.doctor import examine
    from doggedly.host.settings import Settings

    broken = False
    for name, finding in examine(Settings()):
        print(f"{finding.verdict:<8}{name:<13}{finding.detail}".replace("\n", "\n" + " " * 21), flush=True)
        if finding.fix:
            print(f"{'':<21}Fix: {finding.fix}")
        broken |= finding.verdict == "broken"
    raise typer.Exit(2 if broken else 0)


@app.command(rich_help_panel=PANEL)
def worker(
    role: Annotated[
        Role | None, typer.Option(case_sensitive=False, help="Run only this worker.", show_default="both")
    ] = None,
    slots: Annotated[
        int | None, typer.Option(min=1, help="Sessions and commands at once.", show_default="DOGGEDLY_SLOTS")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="For a task's runs_on. Repeatable.", show_default="DOGGEDLY_LABELS")
    ] = None,
) -> None:
    """Run workers in the foreground for the cluster at TEMPORAL_ADDRESS."""
    from doggedly.host.settings import Settings
    from doggedly.host.stack.cluster import cluster_config, unused_profile
    from doggedly.worker.foreground import run_workers

    if not cluster_config():
        raise SetupError(
            unused_profile() or "Set TEMPORAL_ADDRESS to the cluster to serve. The local stack has its own workers."
        )
    given = {"slots": slots, "labels": ",".join(label or [])}
    settings = Settings(**{name: value for name, value in given.items() if value})
    if settings.labels and not settings.hub:
        raise SetupError("Labels route runs between machines, which need a hub. Set DOGGEDLY_HUB to a git remote.")
    run_workers(settings, [role] if role else list(Role))


def _describe(settings: "Settings") -> str:
    from doggedly.host.stack.cluster import unused_profile
    from doggedly.host.stack.connect import owner_token, stack_status

    stack = stack_status(settings)
    if not stack.local:
        return f"Using Temporal at {stack.address}, namespace {stack.namespace}. `doggedly worker` serves it."
    pids = stack.pids
    if stack.running:
        token = owner_token(settings)
        lines = [
            f"Temporal   {stack.address}, namespace {stack.namespace}. For your own clients: doggedly env",
            f"Web UI     {stack.ui}{f'/?token={token}' if token else ''}",
        ]
    elif pids["supervisor"]:
        lines = ["The local server is not answering yet."]
    else:
        lines = ["The local stack is not running. `doggedly up` starts it, as does any command that needs it."]
    if any(pids.values()):
        supervisor = pids["supervisor"] or "none"
        server = pids["server"] or "none"
        workers = " ".join(map(str, pids["workers"])) or "none"
        lines.append(f"Processes  supervisor {supervisor}, server {server}, workers {workers}")
    return "\n".join([*lines, *filter(None, [stack.problem, unused_profile()])])
