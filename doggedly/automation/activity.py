"""The activity behind the polling and scheduled workflows. It does one step, and says when the next is due."""

import asyncio
from functools import cached_property

from temporalio import activity

from doggedly.activities.context import log, supervised
from doggedly.automation.launches import UnwantedStart, start_labelled_issues, start_scheduled_run
from doggedly.automation.pull_requests import look_at_pull_request, note
from doggedly.client import automation
from doggedly.client.reader import RunReader
from doggedly.core.tasks.parse import parse_task
from doggedly.forges.api import ForgeError, RateLimited
from doggedly.host.secrets.shell_env import drop_env, load_env
from doggedly.host.settings import Settings
from doggedly.model.errors import DoggedlyError
from doggedly.model.payloads.automation import STEP_ACTIVITY, Schedule, Step, Tracker
from doggedly.workspace import files

_WHILE_RUNNING_SECONDS = 10
_AFTER_FAILURE_SECONDS = 60


class AutomationActivities:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _reader(self) -> RunReader:
        return RunReader(self._settings.home, lambda text: log.warning(text))

    @activity.defn(name=STEP_ACTIVITY)
    @supervised
    async def step(self, step: Step) -> float | None:
        """The seconds until the next step, or None if there is to be none."""
        return await (self._follow(step) if step.kind == "pull-request" else self._launch(step))

    async def _follow(self, step: Step) -> float | None:
        reader, run = self._reader, step.name
        if not await asyncio.to_thread(reader.store.exists, run):
            return None
        seconds = parse_task((await asyncio.to_thread(reader.store.definition, run))[0]).forge.poll_seconds
        try:
            if await look_at_pull_request(reader, run, load_env(self._settings, step.key)):
                return seconds
        except RateLimited as limit:
            return max(limit.seconds, seconds)
        except DoggedlyError as error:
            is_outage = isinstance(error, ForgeError) and not 400 <= error.status < 500
            if not is_outage:
                text = f"The pull request is held up: {error}\nAfter a change of variables: doggedly pr {run} --follow"
                await asyncio.to_thread(note, reader, run, f"error/{files.key(str(error))}", text, is_warning=True)
            log.warning("pull request not followed", error=str(error))
            return seconds
        drop_env(self._settings, step.key)
        return None

    async def _launch(self, step: Step) -> float | None:
        launch, env = automation.read(self._settings, step), load_env(self._settings, step.key)
        wait: float | None = None
        problem = ""
        try:
            if isinstance(launch, Tracker):
                wait = parse_task(launch.task).forge.poll_seconds
                await start_labelled_issues(self._reader, step, launch, env)
            elif isinstance(launch, Schedule) and await start_scheduled_run(self._reader, step, launch, env):
                wait = _WHILE_RUNNING_SECONDS
        except UnwantedStart as refusal:
            problem = str(refusal)
        except DoggedlyError as error:
            # A schedule tries again too, as the network is often not back yet when a laptop wakes.
            wait = error.seconds if isinstance(error, RateLimited) else wait or _AFTER_FAILURE_SECONDS
            problem = str(error)
        if launch and launch.problem != problem:
            automation.amend(self._settings, step, problem=problem)
        return wait
