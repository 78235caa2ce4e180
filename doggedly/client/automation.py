"""Adds, lists and removes schedules and trackers, and has pull requests followed.

Each has a folder beside those of the runs, with its definition and the variables of the shell that added it.
"""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from filelock import FileLock

from doggedly.client import waiting
from doggedly.client.errors import Unknown
from doggedly.client.issues import confined, fetch_issue
from doggedly.client.pull_requests import connected
from doggedly.client.reader import RunReader
from doggedly.client.start import start_run
from doggedly.core.forges.address import without_tokens
from doggedly.core.schedules import admit
from doggedly.core.tasks.parse import task_data
from doggedly.forges.connect import require_access
from doggedly.host.secrets.shell_env import save_env
from doggedly.host.settings import Settings
from doggedly.host.stack.cluster import cluster_config
from doggedly.loading.repo import repo_folder
from doggedly.model.errors import InputError
from doggedly.model.payloads.automation import DUE_FORMAT, Launch, RoundOptions, Schedule, Step, Tracker
from doggedly.model.payloads.run import RunOptions
from doggedly.model.task.spec import Task
from doggedly.workspace import files
from doggedly.workspace.git import Git
from doggedly.workspace.user_repo.branches import branch_named

if TYPE_CHECKING:
    from doggedly.client.temporal import Server

Kind = Literal["schedule", "tracker"]

_DEFINITION = "definition.json"
_ROUND_OPTIONS = "round-options.json"
_MAX_LAUNCHES = 200


def read(settings: Settings, step: Step) -> Launch | None:
    text = files.read(settings.run_dir(step.key) / _DEFINITION)
    return (Schedule if step.kind == "schedule" else Tracker).model_validate_json(text) if text else None


def amend(settings: Settings, step: Step, **changed: Any) -> None:
    """Does nothing if it has been removed meanwhile."""
    with _lock(settings):
        if found := read(settings, step):
            _write(settings, step, found.model_copy(update=changed))


def admit_start(settings: Settings, step: Step, run: str) -> bool:
    """Uses up the permit for this start of a schedule, and says whether there was one."""
    due = datetime.strptime(step.due, DUE_FORMAT).replace(tzinfo=UTC)
    with _lock(settings):
        found = read(settings, step)
        if not isinstance(found, Schedule) or (left := admit(found, run, due, datetime.now(UTC))) is None:
            return False
        _write(settings, step, found.model_copy(update={"permits": left}))
    return True


def _permit(settings: Settings, step: Step, **changed: Any) -> None:
    with _lock(settings):
        if isinstance(found := read(settings, step), Schedule):
            _write(settings, step, found.model_copy(update={"permits": found.permits.model_copy(update=changed)}))


def _write(settings: Settings, step: Step, launch: Launch) -> None:
    files.write(settings.run_dir(step.key) / _DEFINITION, launch.model_dump_json())


def listed(settings: Settings, kind: Kind) -> list[Launch]:
    folders = settings.automation_dirs(kind)
    return [found for each in folders if (found := read(settings, Step(kind=kind, name=each.name.partition("=")[2])))]


def find(settings: Settings, kind: Kind, name: str) -> Step:
    names = [each.name for each in listed(settings, kind)]
    if name.strip().lower() not in names:
        raise InputError(f"there is no {kind} {name!r}. `doggedly {kind} list` shows them.")
    return Step(kind=kind, name=name.strip().lower())


def check_forge(task: Task, env: Mapping[str, str]) -> None:
    with connected(repo_folder(task.workspace.repo), task.forge, env) as connection:
        require_access(connection.forge)


async def start_for_forge(
    reader: RunReader, task: Task, options: RunOptions, env: Mapping[str, str], issue: int | str | None, follow: bool
) -> str:
    if follow:
        require_local(reader.settings, "following a pull request")
        await asyncio.to_thread(check_forge, task, env)
    if issue is not None:
        task = await asyncio.to_thread(fetch_issue, task, str(issue), env)
    run = await start_run(reader, task, task_data(task), options, without_tokens(env))
    if follow:
        await follow_pull_request(reader, run, env)
    return run


async def follow_pull_request(reader: RunReader, run: str, env: Mapping[str, str]) -> None:
    """If it is followed already, this only replaces the variables."""
    require_local(reader.settings, "following a pull request")
    step = Step(kind="pull-request", name=run)
    save_env(reader.settings, step.key, env)
    await (await waiting.reach(reader)).start_polling(step)


def set_round_options(reader: RunReader, run: str, options: RunOptions) -> None:
    """Keeps them for the rounds of work on the run's pull request."""
    given = RoundOptions(options=options, execution=reader.view(run).execution)
    files.write(reader.settings.run_dir(run) / _ROUND_OPTIONS, given.model_dump_json())


def options_of_next_round(reader: RunReader, run: str) -> RunOptions:
    options = RunOptions()
    if text := files.read(reader.settings.run_dir(run) / _ROUND_OPTIONS):
        given = RoundOptions.model_validate_json(text)
        options = given.options
        if given.execution != reader.view(run).execution:
            options.limits = {}  # A round has taken them, and a person may have changed them since.
    options.unattended |= reader.store.definition(run)[1].unattended
    return options


async def add_schedule(
    reader: RunReader, name: str, task: Task, env: Mapping[str, str], *, cron: str, zone: str | None, **more: bool
) -> Schedule:
    if len(cron.split()) != 5 and not cron.strip().startswith("@"):
        raise InputError('--cron takes five fields, from the minute to the day of the week, such as "0 3 * * *".')
    fields = await asyncio.to_thread(_fields, name, task, env, with_forge=more["pull_request"])
    schedule = Schedule.model_validate(fields | more | {"cron": " ".join(cron.split()), "zone": _zone(zone, env)})
    step, server = await _add(reader, "schedule", schedule, env)
    began = datetime.now(UTC)
    try:
        _permit(reader.settings, step, times=await server.add_schedule(step, schedule), since=began)
    except BaseException:
        files.remove(reader.settings.run_dir(step.key))
        raise
    return schedule


async def add_tracker(
    reader: RunReader,
    name: str,
    task: Task,
    env: Mapping[str, str],
    *,
    label: str,
    at_once: int,
    usd_per_day: float | None,
    unattended: bool,
) -> Tracker:
    limit = task.resources.max_total_usd
    usd_per_day = at_once * limit if usd_per_day is None else usd_per_day
    if not label.strip() or "," in label or at_once < 1:
        raise InputError("a tracker takes one label, and at least 1 run at once.")
    if not limit <= usd_per_day < float("inf"):
        raise InputError(f"one run may cost ${limit:g}, which is more than a day may. Lower that with --max-usd.")
    fields = await asyncio.to_thread(_fields, name, confined(task), env, with_forge=True)
    tracker = Tracker(**fields, label=label.strip(), at_once=at_once, usd_per_day=usd_per_day, unattended=unattended)
    step, server = await _add(reader, "tracker", tracker, env)
    await server.start_polling(step)
    return tracker


async def schedules(reader: RunReader) -> list[Schedule]:
    found = [each for each in listed(reader.settings, "schedule") if isinstance(each, Schedule)]
    server = await waiting.reach(reader) if found else None
    for schedule in found:
        assert server
        try:
            paused, next_start = await server.schedule_state(Step(kind="schedule", name=schedule.name))
            schedule.paused |= paused
            schedule.next_start = None if schedule.paused else next_start
        except Unknown:
            schedule.problem = "Temporal does not know it. Remove it, and add it again."
    return found


async def order_schedule(reader: RunReader, name: str, order: Literal["trigger", "pause", "unpause"]) -> None:
    settings, step, server = reader.settings, find(reader.settings, "schedule", name), await waiting.reach(reader)
    if order == "trigger":
        _permit(settings, step, triggered=datetime.now(UTC))
    else:
        _permit(settings, step, since=datetime.now(UTC))
        amend(settings, step, paused=order == "pause")
    await server.order_schedule(step, order)


async def remove(reader: RunReader, kind: Kind, name: str) -> None:
    """Its runs go on, and their pull requests are still followed."""
    step, server = find(reader.settings, kind, name), await waiting.reach(reader)
    with suppress(Unknown):
        await (server.order_schedule(step, "delete") if kind == "schedule" else server.terminate(step.key, "removed"))
    with _lock(reader.settings):
        files.remove(reader.settings.run_dir(step.key))


def require_local(settings: Settings, what: str) -> None:
    if settings.hub or cluster_config():
        raise InputError(
            f"{what} needs the local stack, as a cluster's workers have neither your repository nor your token."
        )


async def _add(reader: RunReader, kind: Kind, launch: Launch, env: Mapping[str, str]) -> tuple[Step, "Server"]:
    settings, step = reader.settings, Step(kind=kind, name=launch.name)
    require_local(settings, f"a {kind}")
    server = await waiting.reach(reader)
    with _lock(settings):
        if read(settings, step):
            raise InputError(f"there is a {kind} {launch.name} already. First: doggedly {kind} remove {launch.name}")
        if len(listed(settings, kind)) >= _MAX_LAUNCHES:
            raise InputError(f"a home can have {_MAX_LAUNCHES} {kind}s. Remove one first.")
        save_env(settings, step.key, env)
        _write(settings, step, launch)
    return step, server


def _fields(name: str, task: Task, env: Mapping[str, str], *, with_forge: bool) -> dict[str, Any]:
    """The task is tied to today's branch, as another may be checked out when it starts."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name := name.strip().lower()):
        raise InputError("a name takes up to 60 letters, digits, `-` and `_`, and starts with a letter or a digit.")
    repo = repo_folder(task.workspace.repo)
    ref = branch_named(Git.of_user(repo, env), task.workspace.ref) or task.workspace.ref
    if with_forge:
        check_forge(task, env)
    task = task.model_copy(update={"workspace": task.workspace.model_copy(update={"repo": str(repo), "ref": ref})})
    return {"name": name, "task": task_data(task), "repo": str(repo)}


def _zone(given: str | None, env: Mapping[str, str]) -> str:
    own = env.get("TZ", "").lstrip(":") or str(Path("/etc/localtime").resolve())
    name = given.strip() if given else own.rpartition("zoneinfo/")[2]
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        if given or env.get("TZ"):
            raise InputError(f"{name!r} is no time zone. Give --zone a name such as Europe/Berlin.") from None
        return "UTC"


def _lock(settings: Settings) -> FileLock:
    settings.make_home()
    return FileLock(settings.run_dir("automation.lock"))
