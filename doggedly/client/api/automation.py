"""What a client does with schedules and trackers. Their module is imported late, as most commands do not need it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

from doggedly.client.api.loop import Loop
from doggedly.client.arguments import only_for_people, task_in
from doggedly.client.reader import RunReader
from doggedly.host.secrets.shell_env import save_env
from doggedly.model.payloads.automation import Schedule, Tracker
from doggedly.model.task.spec import Task

AnyTask = Task | Mapping[str, Any]


class LaunchOptions(TypedDict, total=False):
    """As for `start`."""

    repo: str | Path | None
    unattended: bool
    env: Mapping[str, str] | None


class AsyncAutomation:
    _reader: RunReader

    async def add_schedule(
        self,
        name: str,
        task: AnyTask,
        *,
        cron: str,
        zone: str | None = None,
        pull_request: bool = False,
        **options: Unpack[LaunchOptions],
    ) -> Schedule:
        """Starts the task at these times, from its branch as it is then. `zone` is by default this machine's."""
        from doggedly.client.automation import add_schedule

        task, env = self._prepared(task, options)
        flags = {"pull_request": pull_request, "unattended": options.get("unattended", False)}
        return await add_schedule(self._reader, name, task, env, cron=cron, zone=zone, **flags)

    async def schedules(self) -> list[Schedule]:
        from doggedly.client.automation import schedules

        return await schedules(self._reader)

    async def trigger_schedule(self, name: str) -> None:
        from doggedly.client.automation import order_schedule

        await order_schedule(self._persons_reader, name, "trigger")

    async def pause_schedule(self, name: str) -> None:
        from doggedly.client.automation import order_schedule

        await order_schedule(self._persons_reader, name, "pause")

    async def resume_schedule(self, name: str, *, env: Mapping[str, str] | None = None) -> None:
        """From now on its runs get `env`, by default this process's variables."""
        from doggedly.client.automation import find, order_schedule

        settings = self._persons_reader.settings
        save_env(settings, find(settings, "schedule", name).key, os.environ if env is None else env)
        await order_schedule(self._reader, name, "unpause")

    async def remove_schedule(self, name: str) -> None:
        from doggedly.client.automation import remove

        await remove(self._persons_reader, "schedule", name)

    async def add_tracker(
        self,
        name: str,
        task: AnyTask,
        *,
        label: str,
        at_once: int = 2,
        usd_per_day: float | None = None,
        **options: Unpack[LaunchOptions],
    ) -> Tracker:
        """Starts the task, with a pull request, for each issue that someone with write permission gives the label."""
        from doggedly.client.automation import add_tracker

        (task, env), unattended = self._prepared(task, options), options.get("unattended", False)
        return await add_tracker(
            self._reader, name, task, env, label=label, at_once=at_once, usd_per_day=usd_per_day, unattended=unattended
        )

    async def trackers(self) -> list[Tracker]:
        from doggedly.client.automation import listed

        return [each for each in listed(self._reader.settings, "tracker") if isinstance(each, Tracker)]

    async def remove_tracker(self, name: str) -> None:
        from doggedly.client.automation import remove

        await remove(self._persons_reader, "tracker", name)

    @property
    def _persons_reader(self) -> RunReader:
        only_for_people(self._reader, "change schedules or trackers")
        return self._reader

    def _prepared(self, task: AnyTask, options: LaunchOptions) -> tuple[Task, Mapping[str, str]]:
        only_for_people(self._reader, "add schedules or trackers")
        env = options.get("env")
        return task_in(task, options.get("repo")), os.environ if env is None else env


class Automation:
    """See `AsyncAutomation`."""

    _loop: Loop
    _client: AsyncAutomation

    def add_schedule(
        self,
        name: str,
        task: AnyTask,
        *,
        cron: str,
        zone: str | None = None,
        pull_request: bool = False,
        **options: Unpack[LaunchOptions],
    ) -> Schedule:
        adding = self._client.add_schedule(name, task, cron=cron, zone=zone, pull_request=pull_request, **options)
        return self._loop.call(adding)

    def schedules(self) -> list[Schedule]:
        return self._loop.call(self._client.schedules())

    def trigger_schedule(self, name: str) -> None:
        self._loop.call(self._client.trigger_schedule(name))

    def pause_schedule(self, name: str) -> None:
        self._loop.call(self._client.pause_schedule(name))

    def resume_schedule(self, name: str, *, env: Mapping[str, str] | None = None) -> None:
        self._loop.call(self._client.resume_schedule(name, env=env))

    def remove_schedule(self, name: str) -> None:
        self._loop.call(self._client.remove_schedule(name))

    def add_tracker(
        self,
        name: str,
        task: AnyTask,
        *,
        label: str,
        at_once: int = 2,
        usd_per_day: float | None = None,
        **options: Unpack[LaunchOptions],
    ) -> Tracker:
        adding = self._client.add_tracker(name, task, label=label, at_once=at_once, usd_per_day=usd_per_day, **options)
        return self._loop.call(adding)

    def trackers(self) -> list[Tracker]:
        return self._loop.call(self._client.trackers())

    def remove_tracker(self, name: str) -> None:
        self._loop.call(self._client.remove_tracker(name))
