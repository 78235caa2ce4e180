"""The commands that start a run from others: fork and merge."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from doggedly.cli.commands.run import (
    PANEL,
    YOLO,
    AllowFailing,
    Answers,
    Detach,
    MaxHours,
    MaxSessions,
    MaxTokens,
    MaxUsd,
    PromptFile,
    Unattended,
    Yes,
    Yolo,
    begin,
)
from doggedly.cli.common import AsJson, RunId, can_ask, open_client, say, say_json

if TYPE_CHECKING:
    from doggedly.model.task.spec import Task

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def fork(
    run: RunId,
    at: Annotated[
        str | None,
        typer.Option(metavar="POINT", help="A session's id or number, a goal, a commit or base.", show_default="head"),
    ] = None,
    list_points: Annotated[bool, typer.Option("--list", help="Print the points, and start nothing.")] = False,
    mutation: Annotated[
        str | None, typer.Option(metavar="JSON", help="A merge patch on the task, or a whole strategy block.")
    ] = None,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="In place of the task's prompt.")] = None,
    prompt_file: PromptFile = None,
    check: Annotated[list[str] | None, typer.Option(metavar="CMD", help="One more check. Repeatable.")] = None,
    allow_failing: AllowFailing = False,
    setup: Annotated[list[str] | None, typer.Option(metavar="CMD", help="One more set-up command. Repeatable.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Another agent.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Another model.")] = None,
    strategy: Annotated[str | None, typer.Option(metavar="KIND", help="Another strategy.")] = None,
    detach: Detach = False,
    yes: Yes = False,
    mock: Annotated[bool, typer.Option("--mock", help="Fake the agents and the checks. Delivers nothing.")] = False,
    unattended: Unattended = False,
    yolo: Yolo = False,
    answers: Answers = None,
    max_usd: MaxUsd = None,
    max_tokens: MaxTokens = None,
    max_hours: MaxHours = None,
    max_sessions: MaxSessions = None,
    as_json: AsJson = False,
) -> None:
    """Start a new run from any accepted point of another, and follow it.

    The exit codes are those of `run`.
    """
    from doggedly.cli.launch.task_flags import build_task, read_answers, read_object
    from doggedly.client.arguments import limits
    from doggedly.core.forks.patch import mutated
    from doggedly.core.forks.points import choose, listing
    from doggedly.core.tasks.parse import parse_task, task_data

    patch = read_object("--mutation", mutation, '{"agent": {"model": "opus"}}')
    given = read_answers(answers)
    with open_client() as client:
        parent = client.get(run)
        points = parent.points()
        if list_points:
            if as_json:
                say_json([point.model_dump(mode="json") for point in points])
            else:
                say("\n".join(listing(points)))
            return
        point = points[-1] if at is None else choose(parent.id, points, at)
        data = mutated(task_data(parse_task(parent.task())), patch)
        if strategy and strategy.strip():
            data = mutated(data, {"strategy": {"kind": strategy.strip().lower()}})
        task = build_task(
            None,
            start=task_data(parse_task(data)),
            resolve="agent" in patch,
            prompt=prompt,
            prompt_file=prompt_file,
            checks=check or [],
            allow_failing=allow_failing,
            setups=setup or [],
            agent=agent,
            model=model,
            strategy=strategy,
            limits=limits({"usd": max_usd, "tokens": max_tokens, "hours": max_hours, "sessions": max_sessions}),
        )
        options: dict[str, Any] = {"unattended": unattended, "yolo": yolo, "answers": given}
        _require_consent(
            task, f"{point.commit[:8]} of run {parent.id}", options, skip=yes or mock or parent.view().mock
        )
        attended = can_ask() and not (detach or unattended)
        begin(lambda: parent.fork(at, task, attended=attended, mock=mock, **options), detach, as_json)


@app.command(rich_help_panel=PANEL)
def merge(
    run: RunId,
    other: Annotated[str, typer.Argument(metavar="OTHER", help="The run to join with it.", show_default=False)],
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
) -> None:
    """Join the code, goals and notes of two runs in a new run, and follow it.

    The exit codes are those of `run`.
    """
    from doggedly.cli.launch.task_flags import read_answers
    from doggedly.client.arguments import limits
    from doggedly.client.forks import with_limits
    from doggedly.core.forks.merge import merged_task
    from doggedly.core.tasks.parse import parse_task

    budget = limits({"usd": max_usd, "tokens": max_tokens, "hours": max_hours, "sessions": max_sessions})
    options: dict[str, Any] = {"unattended": unattended, "yolo": yolo, "answers": read_answers(answers)}
    with open_client() as client:
        ours, theirs = client.get(run), client.get(other)
        task = with_limits(merged_task(parse_task(ours.task()), parse_task(theirs.task())), budget)
        _require_consent(task, f"runs {ours.id} and {theirs.id}", options, skip=yes or ours.view().mock)
        attended = can_ask() and not (detach or unattended)
        begin(lambda: ours.merge(theirs, limits=budget, attended=attended, **options), detach, as_json)


def _require_consent(task: "Task", start: str, options: dict[str, Any], *, skip: bool) -> None:
    from doggedly.cli.launch.agent_checks import check_agents
    from doggedly.cli.launch.consent import consent

    for warning in check_agents(task):
        say(f"warning: {warning}", err=True)
    if options["yolo"]:
        say(YOLO, err=True)
    shown = task.model_copy(update={"workspace": task.workspace.model_copy(update={"ref": start})})
    if can_ask() and not skip and not (consent(shown, None, dirty=False, **options)):
        say("Nothing was started.", err=True)
        raise typer.Exit(1)
