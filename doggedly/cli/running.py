"""The commands that start a run and follow it: run and wait."""

from typing import Annotated

import typer

from doggedly.cli.common import AsJson, RunId, Timeout, can_ask, open_client, say

app = typer.Typer()
PANEL = "Run"


@app.command(rich_help_panel=PANEL)
def run(
    target: Annotated[
        str | None, typer.Argument(metavar="[TARGET]", help="A task file, or a folder with task.yaml.")
    ] = None,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="What is to be done. Needs no file.")] = None,
    check: Annotated[
        list[str] | None, typer.Option(metavar="CMD", help="A command that must exit 0 on the result. Repeatable.")
    ] = None,
    setup: Annotated[
        list[str] | None, typer.Option(metavar="CMD", help="A command that prepares each fresh checkout. Repeatable.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="The agent.", show_default="claude_code")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The agent's model.")] = None,
    strategy: Annotated[
        str | None, typer.Option(metavar="KIND", help="How the work is split.", show_default="sequential")
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="DIR", help="What to work on.", show_default="the current folder")
    ] = None,
    dirty: Annotated[bool, typer.Option("--dirty", help="Start from the uncommitted files too.")] = False,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Return once the run has begun.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Start without asking. Answers no later question.")] = False,
    mock: Annotated[bool, typer.Option("--mock", help="Fake the agents and the checks. Delivers nothing.")] = False,
    unattended: Annotated[bool, typer.Option("--unattended", help="Fail rather than wait for a person.")] = False,
    answers: Annotated[str | None, typer.Option(metavar="JSON", help="Answers by question key.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a task, and follow it to its end.

    Exit codes: 0 succeeded or detached, 1 failed or stopped, 2 bad input or set-up, 3 waiting for a person.
    """
    from doggedly.cli.asking import consent
    from doggedly.cli.flags import build_task, read_answers
    from doggedly.cli.following import conclude, follow
    from doggedly.rules.lines import event_line

    given = read_answers(answers)
    task = build_task(
        target,
        prompt=prompt,
        checks=check or [],
        setups=setup or [],
        agent=agent,
        model=model,
        strategy=strategy,
        repo=repo,
    )
    if can_ask() and not (yes or mock or consent(task, dirty=dirty)):
        say("Nothing was started.", err=True)
        raise typer.Exit(1)
    with open_client() as client:
        try:
            started = client.start(task, dirty=dirty, unattended=unattended, mock=mock, answers=given)
        except KeyboardInterrupt:
            say("\nInterrupted before the run began, so it is cancelled.", err=True)
            raise typer.Exit(1) from None
        if not detach:
            say(f"run {started.id}", err=as_json)
            raise typer.Exit(follow(started, as_json=as_json))
        view = started.view()
        for notice in started.events(types=["notice"]):
            say(event_line(notice) or "", err=True)
        code = conclude(view, as_json=as_json)
        raise typer.Exit(code if view.ended else 0)


@app.command(rich_help_panel=PANEL)
def wait(run: RunId, timeout: Timeout = None, as_json: AsJson = False) -> None:
    """Follow a run until it ends or needs a person.

    Exit codes: 0 succeeded, 1 failed or stopped, 2 bad set-up, 3 waiting for a person, 4 --timeout passed.
    """
    from doggedly.cli.following import follow

    with open_client() as client:
        found = client.get(run)
        raise typer.Exit(follow(found, as_json=as_json, timeout=timeout, after=found.view().cursor))
