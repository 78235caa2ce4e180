"""The commands that read runs: list, inbox, show, diff, pull and export. None of them starts the stack."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from doggedly.cli.common import AsJson, RunId, open_client, say, say_json

if TYPE_CHECKING:
    from doggedly.model.views.run import RunSummary

app = typer.Typer()
PANEL = "Read"
_GOAL_ROWS = 30


class Format(StrEnum):
    json = "json"
    jsonl = "jsonl"
    yaml = "yaml"
    md = "md"
    html = "html"


@app.command("list", rich_help_panel=PANEL)
def list_runs(
    limit: Annotated[int | None, typer.Option("--limit", "-n", min=1, max=10**9, help="Only the newest N.")] = None,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from rich.text import Text

    from doggedly.cli.terminal.summary import colour, elapsed, print_lines, terminal
    from doggedly.core.text import one_line
    from doggedly.views.outcome import outcome
    from doggedly.views.wording import cost

    with open_client() as client:
        runs = client.list(limit, reconcile=True)
    _note_if_asleep(runs)
    if as_json:
        say_json([run.model_dump(mode="json") for run in runs])
        return
    if not runs:
        say("There are no runs yet. `doggedly demo` shows one.")
        return
    rows = [("RUN", "STATUS", "GOALS", "COST", "STARTED", "TIME", "NAME")]
    for run in runs:
        started = f"{run.started_at.astimezone():%Y-%m-%d %H:%M}" if run.started_at else ""
        name = one_line(run.name, 50) + (f" [{one_line(', '.join(run.tags), 40)}]" if run.tags else "")
        goals = f"{run.goals_done}/{run.goals_total}"
        status = outcome(run, brief=True)
        rows.append((one_line(run.id), status, goals, cost(run.usage), started, elapsed(run), name))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [Text("  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows]
    lines[0].stylize("dim")
    console = terminal()
    for line, run in zip(lines[1:], runs, strict=True):
        line.stylize(colour(run), widths[0] + 2, widths[0] + 2 + widths[1])
    if console.is_terminal:
        for line in lines:
            line.truncate(console.width, overflow="ellipsis")
    print_lines(console, lines)


@app.command(rich_help_panel=PANEL)
def inbox(as_json: AsJson = False) -> None:
    """List what waits for you across all runs, oldest first."""
    from datetime import UTC, datetime

    from rich.text import Text

    from doggedly.cli.terminal.questions import commands, listed, rows, terms
    from doggedly.cli.terminal.summary import print_lines, terminal
    from doggedly.core.text import duration, one_line

    with open_client() as client:
        items = client.inbox(reconcile=True)
    ways = [commands(i.run, i.question, named=True) if i.question else [f"doggedly resume {i.run}"] for i in items]
    if as_json:
        say_json([item.model_dump(mode="json") | {"commands": way} for item, way in zip(items, ways, strict=True)])
        return
    lines = []
    for item, way in zip(items, ways, strict=True):
        age = duration((datetime.now(UTC) - item.since).total_seconds())
        state = f"{'waiting' if item.question else 'paused'} for {age}"
        lines += [Text(), Text.assemble((item.run, "bold"), "  ", (state, "yellow"), "  ", one_line(item.name, 50))]
        if question := item.question:
            facts = [("Question", one_line(question.text, 160)), *terms(question)]
            lines += rows([*facts, ("In full", f"doggedly show {item.run}")])
        lines += rows(listed("Answer" if item.question else "Resume", way))
    print_lines(terminal(), lines[1:] or [Text("Nothing waits for you.")])


@app.command(rich_help_panel=PANEL)
def show(run: RunId, as_json: AsJson = False) -> None:
    """Show how a run stands: its goals, cost and open questions."""
    from rich.text import Text

    from doggedly.cli.terminal.summary import (
        base_lines,
        doing_lines,
        goal_lines,
        lane_lines,
        next_steps,
        outcome_lines,
        output_lines,
        phase_lines,
        print_lines,
        result_lines,
        terminal,
        unmerged_lines,
    )
    from doggedly.core.text import one_line

    with open_client() as client:
        found = client.get(run)
        view = found.view(reconcile=True)
        _note_if_asleep([view])
        if as_json:
            say_json(view.model_dump(mode="json"))
            return
        title = Text.assemble((one_line(view.name), "bold"), " ", (one_line(f"({view.agent}, {view.strategy})"), "dim"))
        lines = [title, *phase_lines(view), *goal_lines(view, _GOAL_ROWS), *doing_lines(view), *result_lines(view)]
        lines += [Text(), *outcome_lines(view), *output_lines(found, view), *lane_lines(found), *base_lines(view)]
        lines += [*next_steps(view), *unmerged_lines(found)]
        print_lines(terminal(), lines)


@app.command(rich_help_panel=PANEL)
def diff(
    run: RunId,
    goal: Annotated[
        str | None, typer.Option(metavar="ID", help="This goal's latest attempt, even if rejected.")
    ] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="This agent call's edits, even if not merged.")
    ] = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only which files changed, and by how much.")] = False,
) -> None:
    """Print a run's accepted work as a patch."""
    from rich.text import Text

    from doggedly.cli.terminal.summary import print_lines, terminal
    from doggedly.core.text import plain
    from doggedly.views.wording import diff_style

    with open_client() as client:
        found = client.get(run)
        exact = not (stat or sys.stdout.isatty())
        patch = found.patch(goal, session=session) if exact else found.diff(goal, stat=stat, session=session)
    if not patch:
        say(
            "No changes." if goal or session else "No accepted changes. --goal ID shows a goal's latest attempt.",
            err=True,
        )
    elif isinstance(patch, bytes) or not sys.stdout.isatty():
        typer.echo(patch, nl=False)
    else:
        lines = [Text(line, diff_style(line)) for line in plain(patch).removesuffix("\n").split("\n")]
        print_lines(terminal(), lines)


@app.command(rich_help_panel=PANEL)
def pull(
    run: RunId,
    repo: Annotated[
        str | None, typer.Option(metavar="DIR", help="The clone to deliver to.", show_default="the run's own")
    ] = None,
) -> None:
    """Bring a run's branch up to date in your repository, and at its end its report too."""
    from doggedly.cli.terminal.summary import outcome_lines, print_lines, terminal

    with open_client() as client:
        found = client.get(run)
        warnings = found.pull(repo=repo)
        print_lines(terminal(), outcome_lines(found.view()))
    for warning in warnings:
        say(f"warning: {warning}", err=True)
    raise typer.Exit(1 if warnings else 0)


@app.command(rich_help_panel=PANEL)
def export(
    run: RunId,
    format: Annotated[
        Format,
        typer.Option(
            case_sensitive=False, help="jsonl has only the events, md is the report, and html is one page to read."
        ),
    ] = Format.json,
) -> None:
    """Print a run's whole record: its view, its task and every event."""
    from doggedly.cli.export.record import write_export

    with open_client() as client:
        write_export(client.get(run), format, sys.stdout)


def _note_if_asleep(runs: Sequence["RunSummary"]) -> None:
    from doggedly.host.settings import Settings
    from doggedly.host.stack.connect import stack_status
    from doggedly.views.wording import ASLEEP

    if any(run.status == "running" for run in runs) and not stack_status(Settings()).running:
        say(f"note: {ASLEEP}", err=True)
