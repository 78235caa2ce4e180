"""The commands that start a run and follow it: run, resume and wait."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from doggedly.cli.commands.serve import need_web, open_run
from doggedly.cli.common import AsJson, RunId, Timeout, can_ask, open_client, say
from doggedly.cli.launch.target_flags import RunCommand
from doggedly.model.errors import InputError

if TYPE_CHECKING:
    from doggedly.client.sync_client import Run

app = typer.Typer()
PANEL = "Run"


def _can_browse(wanted: bool) -> bool:
    if wanted:
        need_web()
    return wanted


Yes = Annotated[bool, typer.Option("--yes", "-y", help="Start without asking. Answers no later question.")]
RequireVerified = Annotated[bool, typer.Option("--require-verified", help="Exit 1 if the result is not verified.")]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Return once the run has begun.")]
Unattended = Annotated[bool, typer.Option("--unattended", help="Fail rather than wait for a person.")]
Yolo = Annotated[bool, typer.Option("--yolo", help="Lift the permission policy: the agent never asks.")]
Answers = Annotated[str | None, typer.Option(metavar="JSON", help="Answers by question key.")]
PromptFile = Annotated[str | None, typer.Option(metavar="FILE", help="A file that says what is to be done.")]
AllowFailing = Annotated[bool, typer.Option("--allow-failing", help="Tests that fail at the start may go on failing.")]
KeepSource = Annotated[
    bool, typer.Option("--keep-source", help="Resume a script as it was, even if its file has changed.")
]
Browse = Annotated[bool, typer.Option("--open", callback=_can_browse, help="Show the run in your browser too.")]
_BUDGET = "Budget, for the whole run"
MaxUsd = Annotated[float | None, typer.Option(metavar="N", help="Dollars.", rich_help_panel=_BUDGET)]
MaxTokens = Annotated[int | None, typer.Option(metavar="N", help="Tokens.", rich_help_panel=_BUDGET)]
MaxHours = Annotated[float | None, typer.Option(metavar="N", help="Hours of work.", rich_help_panel=_BUDGET)]
MaxSessions = Annotated[int | None, typer.Option(metavar="N", help="Sessions.", rich_help_panel=_BUDGET)]
YOLO = "warning: --yolo lifts the permission policy. The agent can push, publish and delete your files without asking."


@app.command(rich_help_panel=PANEL, cls=RunCommand)
def run(
    context: typer.Context,
    target: Annotated[
        str | None,
        typer.Argument(metavar="[TARGET]", help="A Markdown prompt, a task file, a script, a folder, or a saved name."),
    ] = None,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="What is to be done. - reads stdin.")] = None,
    prompt_file: PromptFile = None,
    check: Annotated[
        list[str] | None, typer.Option(metavar="CMD", help="A command that must exit 0 on the result. Repeatable.")
    ] = None,
    allow_failing: AllowFailing = False,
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
    runs_on: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="A label that a cluster's worker must have. Repeatable.")
    ] = None,
    dirty: Annotated[bool, typer.Option("--dirty", help="Start from the uncommitted files too.")] = False,
    detach: Detach = False,
    browse: Browse = False,
    yes: Yes = False,
    mock: Annotated[bool, typer.Option("--mock", help="Fake the agents and the checks. Delivers nothing.")] = False,
    unattended: Unattended = False,
    yolo: Yolo = False,
    answers: Answers = None,
    args: Annotated[str | None, typer.Option(metavar="JSON", help="A script's arguments, as one object.")] = None,
    keep_source: KeepSource = False,
    resumed: Annotated[str | None, typer.Option("--resume", metavar="RUN", help="As `doggedly resume RUN`.")] = None,
    max_usd: MaxUsd = None,
    max_tokens: MaxTokens = None,
    max_hours: MaxHours = None,
    max_sessions: MaxSessions = None,
    as_json: AsJson = False,
    issue: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="An issue, or its address, as the prompt.")
    ] = None,
    pr: Annotated[bool, typer.Option("--pr", help="Open a pull request, and follow it until it is merged.")] = False,
    require_verified: RequireVerified = False,
) -> None:
    """Run a task or a script, and follow it to its end. With a script, --help lists its own flags.

    Exit codes: 0 succeeded or detached, 1 failed or stopped, 2 bad input or set-up, 3 waiting for a person.
    """
    from doggedly.cli.launch.agent_checks import check_agents
    from doggedly.cli.launch.consent import consent
    from doggedly.cli.launch.task_flags import build_task, read_answers
    from doggedly.client.arguments import limits
    from doggedly.core.forges.address import without_tokens

    words = context.meta["words"]
    if resumed is not None:
        fixed = {
            "--args": args,
            words.others[0] if words.others else "": words.others,  # The script's own flags.
            "--prompt": prompt,
            "--prompt-file": prompt_file,
            "--check": check,
            "--allow-failing": allow_failing,
            "--setup": setup,
            "--agent": agent,
            "--model": model,
            "--strategy": strategy,
            "--repo": repo,
            "--runs-on": runs_on,
            "--dirty": dirty,
            "--mock": mock,
            "--issue": issue,
            "--pr": pr,
        }
        for name, value in fixed.items():
            if value:
                raise InputError(f"a resumed run keeps its task and its start. Leave out {name}, or --resume.")
        budget = (max_usd, max_tokens, max_hours, max_sessions)
        resume(
            resumed, detach, unattended, yolo, answers, *budget, as_json, keep_source, target, browse, require_verified
        )
    if keep_source:
        raise InputError("--keep-source is for a run that is resumed. Add --resume RUN, or leave it out.")
    if mock and pr:
        raise InputError("a mock run has no branch to push. Leave out --mock or --pr.")
    refuse_if_detached(detach, require_verified)
    given = read_answers(answers)
    task = build_task(
        target,
        prompt=prompt,
        prompt_file=prompt_file,
        checks=check or [],
        allow_failing=allow_failing,
        setups=setup or [],
        labels=runs_on or [],
        agent=agent,
        model=model,
        strategy=strategy,
        repo=repo,
        args=args,
        words=words,
        limits=limits({"usd": max_usd, "tokens": max_tokens, "hours": max_hours, "sessions": max_sessions}),
        for_issues=issue is not None,
    )
    if issue is not None:
        from doggedly.client.issues import fetch_issue

        task = fetch_issue(task, issue, os.environ)
    if not mock:
        for warning in check_agents(task):
            say(f"warning: {warning}", err=True)
    if yolo:
        say(YOLO, err=True)
    skipped = yes or mock or not can_ask()
    if not (skipped or consent(task, target, dirty=dirty, yolo=yolo, unattended=unattended, answers=given)):
        say("Nothing was started.", err=True)
        raise typer.Exit(1)
    options: dict[str, Any] = {"dirty": dirty, "unattended": unattended, "yolo": yolo, "mock": mock}
    if issue is not None and not pr:
        options["env"] = without_tokens(os.environ)
    attended = can_ask() and not (detach or unattended)
    with open_client() as client:
        start = partial(client.start, task, attended=attended, answers=given, pull_request=pr, **options)
        begin(start, detach, as_json, browse, publishes=pr, require_verified=require_verified)


@app.command(rich_help_panel=PANEL)
def resume(
    run: RunId,
    detach: Detach = False,
    unattended: Unattended = False,
    yolo: Yolo = False,
    answers: Answers = None,
    max_usd: MaxUsd = None,
    max_tokens: MaxTokens = None,
    max_hours: MaxHours = None,
    max_sessions: MaxSessions = None,
    as_json: AsJson = False,
    keep_source: KeepSource = False,
    source: Annotated[
        str | None, typer.Option(metavar="FILE", help="Where the script is now, if it has moved.")
    ] = None,
    browse: Browse = False,
    require_verified: RequireVerified = False,
) -> NoReturn:
    """Carry on with a paused, stopped or failed run, or raise its limits, and follow it.

    The exit codes are those of `run`.
    """
    from doggedly.cli.launch.reload_script import reload_script
    from doggedly.cli.launch.task_flags import read_answers
    from doggedly.client.arguments import limits

    refuse_if_detached(detach, require_verified)
    raised = limits({"usd": max_usd, "tokens": max_tokens, "hours": max_hours, "sessions": max_sessions})
    given = read_answers(answers)
    attended = can_ask() and not (detach or unattended)
    with open_client() as client:
        found = client.get(run)
        cursor = found.view().cursor
        task = reload_script(found, source, keep=keep_source)
        try:
            found.resume(limits=raised, answers=given, unattended=unattended, attended=attended, yolo=yolo, task=task)
        except KeyboardInterrupt:
            say(f"\nInterrupted. The run may have resumed all the same: doggedly show {found.id}", err=True)
            raise typer.Exit(1) from None
        if yolo:
            say(YOLO, err=True)
        follow_or_detach(found, detach, as_json, browse, cursor, require_verified=require_verified)


@app.command(rich_help_panel=PANEL)
def wait(
    run: RunId, timeout: Timeout = None, as_json: AsJson = False, require_verified: RequireVerified = False
) -> None:
    """Follow a run until it ends or needs a person.

    Exit codes: 0 succeeded, 1 failed or stopped, 2 bad set-up, 3 waiting for a person, 4 --timeout passed.
    """
    from doggedly.cli.terminal.follow import exit_code, follow

    with open_client() as client:
        found = client.get(run)
        code = follow(found, as_json=as_json, timeout=timeout, after=found.view().cursor)
        raise typer.Exit(exit_code(found.view(), code, require_verified=require_verified))


def refuse_if_detached(detach: bool, require_verified: bool) -> None:
    if detach and require_verified:
        raise InputError("--detach returns before there is a result. Give --require-verified to `doggedly wait`.")


def begin(start: Callable[[], "Run"], detach: bool, as_json: bool, browse: bool = False, **ending: bool) -> NoReturn:
    try:
        started = start()
    except KeyboardInterrupt:
        say("\nInterrupted before the run began, so it is cancelled.", err=True)
        raise typer.Exit(1) from None
    follow_or_detach(started, detach, as_json, browse, 0, **ending)


def follow_or_detach(
    run: "Run",
    detach: bool,
    as_json: bool,
    browse: bool,
    after: int,
    *,
    publishes: bool = False,
    require_verified: bool = False,
) -> NoReturn:
    """Follows a run from the cursor `after`, or with `detach` says how it stands."""
    from doggedly.cli.terminal.follow import conclude, exit_code, follow
    from doggedly.views.wording import event_line

    if not detach:
        say(f"run {run.id}", err=as_json)
    if publishes:
        point_to_service()
    if browse:
        with suppress(KeyboardInterrupt):  # Ctrl-C here gives up on the browser, and not on the run.
            open_run(run.id)
    if not detach:
        code = follow(run, as_json=as_json, after=after, publishes=publishes)
        raise typer.Exit(exit_code(run.view(), code, require_verified=require_verified))
    view = run.view()
    for notice in run.events(after=after, types=["notice"]):
        say(event_line(notice) or "", err=True)
    code = conclude(view, as_json=as_json)
    raise typer.Exit(code if view.ended else 0)


def point_to_service() -> None:
    say("note: the local stack stays up for this. To start it after a reboot too: doggedly service install", err=True)
