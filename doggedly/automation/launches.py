"""Starts the runs of schedules and trackers. A run's id follows from its cause, so none is started twice."""

import asyncio
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from doggedly.client import automation, waiting
from doggedly.client.issues import task_for_issue
from doggedly.client.pull_requests import Connection, connected
from doggedly.client.reader import RunReader
from doggedly.client.start import start_named_run
from doggedly.core.forges.address import without_tokens
from doggedly.core.forges.trackers import may_start
from doggedly.core.tasks.parse import parse_task
from doggedly.model.errors import InputError
from doggedly.model.forges import Issue
from doggedly.model.payloads.automation import Launch, Schedule, Step, Tracker
from doggedly.model.payloads.run import RunOptions
from doggedly.model.task.spec import Task
from doggedly.model.views.run import RunView

_RUNS_KEPT = 1000
_SAME_MOMENT = timedelta(seconds=2)


class UnwantedStart(Exception):
    """Temporal has started a schedule's workflow, and not as the owner set it up."""


async def start_scheduled_run(reader: RunReader, step: Step, schedule: Schedule, env: Mapping[str, str]) -> bool:
    """Says whether the run is still open, which makes Temporal skip the next start."""
    run, task = f"{schedule.name}-{step.due}", parse_task(schedule.task)
    if run not in schedule.runs:
        if any(not view.ended for view in await _views(reader, schedule.runs[-1:])):
            return False
        if not automation.admit_start(reader.settings, step, run):
            raise UnwantedStart(
                f"A start at {step.due} UTC was refused, as it came neither from its times nor from `schedule trigger`."
            )
        if schedule.pull_request:

            def fetched() -> Task:
                with connected(schedule.repo, task.forge, env) as connection:
                    return _on_remotes_base(task, connection)

            task = await asyncio.to_thread(fetched)
        await _start(reader, run, task, schedule, env, follow=schedule.pull_request)
        automation.amend(reader.settings, step, runs=[*schedule.runs, run][-_RUNS_KEPT:])
    return any(not view.ended for view in await _views(reader, [run]))


async def start_labelled_issues(reader: RunReader, step: Step, tracker: Tracker, env: Mapping[str, str]) -> None:
    task = parse_task(tracker.task)
    limit = task.resources.max_total_usd
    while may_start(tracker, await _views(reader, tracker.runs), limit, datetime.now(UTC)):
        if (found := await asyncio.to_thread(_next_issue, tracker, task, env)) is None:
            return
        number, for_issue = found
        await _start(reader, run := f"{tracker.name}-issue-{number}", for_issue, tracker, env, follow=True)
        tracker.issues, tracker.runs = [*tracker.issues, number], [*tracker.runs, run][-_RUNS_KEPT:]
        automation.amend(reader.settings, step, issues=tracker.issues, runs=tracker.runs)


def _next_issue(tracker: Tracker, task: Task, env: Mapping[str, str]) -> tuple[int, Task] | None:
    with connected(tracker.repo, task.forge, env) as connection:
        for issue in sorted(connection.forge.labelled_issues(tracker.label), key=lambda each: each.number):
            if issue.number not in tracker.issues and _is_vouched_for(issue, tracker.label, connection):
                return issue.number, task_for_issue(_on_remotes_base(task, connection), issue)
    return None


def _is_vouched_for(issue: Issue, label: str, connection: Connection) -> bool:
    """A writer added the label, and no stranger can have changed the text since."""
    forge = connection.forge
    if (labelling := forge.labelling(issue, label)) is None or not forge.may_write(labelling[0]):
        return False
    return issue.changed <= labelling[1] + _SAME_MOMENT or forge.may_write(issue.author)


def _on_remotes_base(task: Task, connection: Connection) -> Task:
    remote = connection.remote
    if remote.fetch(branch := remote.branch_of(task.workspace.ref)) is None:
        raise InputError(f"{remote.name} has no branch {branch}. Push it, or set workspace.ref to one that it has.")
    workspace = task.workspace.model_copy(update={"ref": remote.tracking_ref(branch)})
    return task.model_copy(update={"workspace": workspace})


async def _start(
    reader: RunReader, run: str, task: Task, launch: Launch, env: Mapping[str, str], *, follow: bool
) -> None:
    options = RunOptions(unattended=launch.unattended)
    await start_named_run(reader, run, task, options, without_tokens(env) if follow else env)
    if follow:
        await automation.follow_pull_request(reader, run, env)


async def _views(reader: RunReader, runs: list[str]) -> list[RunView]:
    views = await asyncio.to_thread(lambda: [reader.view(run) for run in runs if reader.store.exists(run)])
    return await waiting.reconcile_views(reader, views)
