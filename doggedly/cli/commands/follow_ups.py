"""The commands for more work on the branch of an ended run: continue, update and pr."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from doggedly.cli.commands.run import (
    PANEL,
    YOLO,
    Answers,
    Browse,
    Detach,
    MaxHours,
    MaxSessions,
    MaxTokens,
    MaxUsd,
    PromptFile,
    RequireVerified,
    Unattended,
    Yes,
    Yolo,
    follow_or_detach,
    point_to_service,
    refuse_if_detached,
)
from doggedly.cli.common import AsJson, RunId, can_ask, open_client, say
from doggedly.model.errors import InputError

if TYPE_CHECKING:
    from doggedly.client.sync_client import Run

app = typer.Typer()


@app.command("continue", rich_help_panel=PANEL)
def continue_(
    run: RunId,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="What more is to be done. - reads stdin.")] = None,
    prompt_file: PromptFile = None,
    detach: Detach = False,
    yes: Yes = False,
    unattended: Unattended = False,
    yolo: Yolo = False,
    answers: Answers = None,
    max_usd: MaxUsd = None,
    max_tokens: MaxTokens = None,
    max_hours: MaxHours = None,
    max_sessions: MaxSessions = None,
    as_json: AsJson = False,
    browse: Browse = False,
    require_verified: RequireVerified = False,
) -> None:
    """Have more done on a finished run's branch, from its tip, and follow it.

    The exit codes are those of `run`.
    """
    from doggedly.cli.launch.prompt_flags import given_prompt

    if (given := given_prompt(prompt, prompt_file)) is None:
        raise InputError("say what more is to be done, with --prompt or --prompt-file.")
    refuse_if_detached(detach, require_verified)
    options = options_of(detach, unattended, yolo, answers, max_usd, max_tokens, max_hours, max_sessions)
    with open_client() as client:
        found = client.get(run)
        cursor = confirmed(found, "Continue", skip=yes)
        found.continue_(given.text, **options)
        follow_or_detach(found, detach, as_json, browse, cursor, require_verified=require_verified)


@app.command(rich_help_panel=PANEL)
def update(
    run: RunId,
    onto: Annotated[
        str | None, typer.Option(metavar="REF", help="The new base.", show_default="the branch that it started on")
    ] = None,
    detach: Detach = False,
    yes: Yes = False,
    unattended: Unattended = False,
    yolo: Yolo = False,
    answers: Answers = None,
    max_usd: MaxUsd = None,
    max_tokens: MaxTokens = None,
    max_hours: MaxHours = None,
    max_sessions: MaxSessions = None,
    as_json: AsJson = False,
    browse: Browse = False,
    require_verified: RequireVerified = False,
) -> None:
    """Merge the base as it is now into a finished run's branch, and verify it again.

    If that fails, the branch stays as it was. The exit codes are those of `run`.
    """
    refuse_if_detached(detach, require_verified)
    options = options_of(detach, unattended, yolo, answers, max_usd, max_tokens, max_hours, max_sessions)
    with open_client() as client:
        found = client.get(run)
        cursor = confirmed(found, "Update", skip=yes)
        if not found.update(onto, **options):
            say("The branch is up to date.", err=True)
        follow_or_detach(found, detach, as_json, browse, cursor, require_verified=require_verified)


@app.command(rich_help_panel=PANEL)
def pr(
    run: RunId,
    follow: Annotated[bool, typer.Option("--follow", help="Work on its failed jobs, reviews and conflicts.")] = False,
    detach: Detach = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Push without asking.")] = False,
    unattended: Unattended = False,
    yolo: Yolo = False,
    answers: Answers = None,
    max_usd: MaxUsd = None,
    max_tokens: MaxTokens = None,
    max_hours: MaxHours = None,
    max_sessions: MaxSessions = None,
    as_json: AsJson = False,
    browse: Browse = False,
    require_verified: RequireVerified = False,
) -> None:
    """Push a run's branch, and open or update its pull request.

    Limits, answers, --unattended and --yolo are for the work that following it starts.
    The exit codes are those of `run`.
    """
    refuse_if_detached(detach, require_verified)
    options = options_of(detach, unattended, yolo, answers, max_usd, max_tokens, max_hours, max_sessions)
    with open_client() as client:
        found = client.get(run)
        cursor = confirmed(found, "Push", skip=yes)
        is_due = found.pull_request(follow=follow, **options) is None
        if follow and not is_due:
            point_to_service()
        follow_or_detach(found, detach, as_json, browse, cursor, publishes=is_due, require_verified=require_verified)


def options_of(
    detach: bool,
    unattended: bool,
    yolo: bool,
    answers: str | None,
    usd: float | None,
    tokens: int | None,
    hours: float | None,
    sessions: int | None,
) -> dict[str, Any]:
    from doggedly.cli.launch.task_flags import read_answers
    from doggedly.client.arguments import limits

    if yolo:
        say(YOLO, err=True)
    return {
        "limits": limits({"usd": usd, "tokens": tokens, "hours": hours, "sessions": sessions}),
        "answers": read_answers(answers),
        "unattended": unattended,
        "attended": can_ask() and not (detach or unattended),
        "yolo": yolo,
    }


def confirmed(run: "Run", verb: str, *, skip: bool) -> int:
    """Asks at a terminal, as a prefix may have found another run than was meant. Returns the run's cursor."""
    from doggedly.cli.terminal.keyboard import confirm
    from doggedly.core.text import one_line
    from doggedly.views.wording import cost

    view = run.view()
    question = f"{verb} {view.id} ({one_line(view.name, 60)}), which has cost {cost(view.usage)} so far?"
    if view.ended and can_ask() and not (skip or view.mock or confirm(question)):
        say("Nothing was started.", err=True)
        raise typer.Exit(1)
    return view.cursor
