"""The `schedule` and `tracker` commands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doggedly.cli.commands.run import (
    PANEL,
    MaxHours,
    MaxSessions,
    MaxTokens,
    MaxUsd,
    PromptFile,
    Unattended,
    Yes,
    point_to_service,
)
from doggedly.cli.common import AsJson, can_ask, open_client, say, say_json

if TYPE_CHECKING:
    from doggedly.model.payloads.automation import Launch
    from doggedly.model.task.spec import Task

schedule = typer.Typer(no_args_is_help=True, help="Start a task at set times.")
tracker = typer.Typer(no_args_is_help=True, help="Start a run and a pull request for each issue that gets a label.")
app = typer.Typer()
app.add_typer(schedule, name="schedule", rich_help_panel=PANEL)
app.add_typer(tracker, name="tracker", rich_help_panel=PANEL)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Its runs' ids start with this.", show_default=False)]
Target = Annotated[str | None, typer.Argument(metavar="[TARGET]", help="A task, as for `run`.")]
Prompt = Annotated[str | None, typer.Option(metavar="TEXT", help="What is to be done.")]
Checks = Annotated[list[str] | None, typer.Option(metavar="CMD", help="A command that must exit 0. Repeatable.")]
Args = Annotated[str | None, typer.Option(metavar="JSON", help="A script's arguments, as one object.")]


@schedule.command("add")
def add_schedule(
    name: Name,
    cron: Annotated[str, typer.Option(metavar="TEXT", help='When, such as "0 3 * * *".', show_default=False)],
    target: Target = None,
    zone: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as Europe/Berlin.", show_default="this machine's")
    ] = None,
    pr: Annotated[bool, typer.Option("--pr", help="Open and follow a pull request, if something changed.")] = False,
    prompt: Prompt = None,
    prompt_file: PromptFile = None,
    check: Checks = None,
    args: Args = None,
    yes: Yes = False,
    unattended: Unattended = False,
    max_usd: MaxUsd = None,
    max_tokens: MaxTokens = None,
    max_hours: MaxHours = None,
    max_sessions: MaxSessions = None,
) -> None:
    """Keep the task as it is now, and start it from the base as it is then."""
    budget = {"usd": max_usd, "tokens": max_tokens, "hours": max_hours, "sessions": max_sessions}
    task = _task(target, budget, yes, unattended, prompt=prompt, prompt_file=prompt_file, checks=check or [], args=args)
    with open_client() as client:
        added = client.add_schedule(name, task, cron=cron, zone=zone, pull_request=pr, unattended=unattended)
    say(f"Added {added.name}: {added.cron} in {added.zone}. To try it: doggedly schedule trigger {added.name}")
    point_to_service()


@schedule.command("list")
def list_schedules(as_json: AsJson = False) -> None:
    """Show the schedules, each with its next start and its latest run."""
    with open_client() as client:
        found = client.schedules()
    states = ["paused" if not it.next_start else f"next {it.next_start.astimezone():%Y-%m-%d %H:%M}" for it in found]
    _print(found, [f"{it.cron} in {it.zone}, {state}" for it, state in zip(found, states, strict=True)], as_json)


@schedule.command()
def trigger(name: Name) -> None:
    """Start a schedule's run now, unless its last one is still open."""
    with open_client() as client:
        client.trigger_schedule(name)
    say("Told it to start. `doggedly list` shows the run.")


@schedule.command()
def pause(name: Name) -> None:
    """Start nothing until `schedule resume`."""
    with open_client() as client:
        client.pause_schedule(name)
    say("Paused it.")


@schedule.command()
def resume(name: Name) -> None:
    """Lift a pause. From now on its runs get this shell's variables."""
    with open_client() as client:
        client.resume_schedule(name)
    say("Resumed it.")


@schedule.command("remove")
def remove_schedule(name: Name) -> None:
    """Remove a schedule. Its runs stay."""
    with open_client() as client:
        client.remove_schedule(name)
    say("Removed it.")


@tracker.command("add")
def add_tracker(
    name: Name,
    label: Annotated[str, typer.Option(metavar="TEXT", help="The label that starts work.", show_default=False)],
    target: Target = None,
    at_once: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="How many runs may be open.")] = 2,
    max_usd_per_day: Annotated[
        float | None, typer.Option(metavar="N", help="For all its runs.", show_default="a run's limit times --at-once")
    ] = None,
    check: Checks = None,
    yes: Yes = False,
    unattended: Unattended = False,
    max_usd: MaxUsd = None,
    max_tokens: MaxTokens = None,
    max_hours: MaxHours = None,
    max_sessions: MaxSessions = None,
) -> None:
    """Work on each open issue that someone with write permission has labelled."""
    budget = {"usd": max_usd, "tokens": max_tokens, "hours": max_hours, "sessions": max_sessions}
    task = _task(target, budget, yes, unattended, checks=check or [], for_issues=True)
    with open_client() as client:
        added = client.add_tracker(
            name, task, label=label, at_once=at_once, usd_per_day=max_usd_per_day, unattended=unattended
        )
    say(f"Added the tracker {added.name}: {added.at_once} at once, and ${added.usd_per_day:g} a day at most.")
    point_to_service()


@tracker.command("list")
def list_trackers(as_json: AsJson = False) -> None:
    """Show the trackers, each with its latest run."""
    with open_client() as client:
        found = client.trackers()
    _print(found, [f"label {it.label}, {it.at_once} at once, ${it.usd_per_day:g} a day" for it in found], as_json)


@tracker.command("remove")
def remove_tracker(name: Name) -> None:
    """Remove a tracker. Its runs stay, and their pull requests are still followed."""
    with open_client() as client:
        client.remove_tracker(name)
    say("Removed it.")


def _task(target: str | None, budget: dict[Any, Any], yes: bool, unattended: bool, **flags: Any) -> "Task":
    from doggedly.cli.launch.agent_checks import check_agents
    from doggedly.cli.launch.consent import consent
    from doggedly.cli.launch.task_flags import build_task
    from doggedly.client.arguments import limits

    task = build_task(target, limits=limits(budget), **flags)
    for warning in check_agents(task):
        say(f"warning: {warning}", err=True)
    if can_ask() and not (yes or consent(task, target, dirty=False, yolo=False, unattended=unattended, answers={})):
        say("Nothing was added.", err=True)
        raise typer.Exit(1)
    return task


def _print(found: Sequence["Launch"], details: Sequence[str], as_json: bool) -> None:
    from doggedly.core.text import one_line

    if as_json:
        say_json([each.model_dump(mode="json", exclude={"task", "permits"}) for each in found])
        return
    for each, detail in zip(found, details, strict=True):
        say(
            one_line(
                f"{each.name}  {detail}, on {each.repo}{''.join(f', last run {it}' for it in each.runs[-1:])}", 500
            )
        )
        if each.problem:
            say(f"  warning: {one_line(each.problem, 1000)}")
    if not found:
        say("There are none.")
