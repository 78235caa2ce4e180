"""Reads the store, and keeps each run's thread up to date."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

import sqlalchemy as sa

from doggedly.activities.notifications.dedupe import Held, TryLater
from doggedly.activities.notifications.slack import Slack, channels_with_a_thread, update_thread
from doggedly.host.secrets.shell_env import load_env
from doggedly.host.settings import Settings
from doggedly.model.errors import DoggedlyError, SetupError
from doggedly.model.task.hitl import Hitl
from doggedly.store.runs import Store
from doggedly.views.notifications import is_url, resolved
from doggedly.views.slack.thread import TYPES

_AFTER_AN_OUTAGE = 10
_AFTER_A_REFUSAL = 60


class Follower:
    def __init__(self, settings: Settings, slack: Slack, channel: str | None, warn: Callable[[str], None]) -> None:
        self._settings = settings
        self._slack = slack
        self._channel = channel
        self._warn = warn
        self.store = Store(settings.store_url)
        self._began = datetime.now(UTC)
        self._seen: dict[str, int] = {}
        self._not_before: dict[str, float] = {}

    def poll(self) -> float:
        """Goes once through the runs that have moved. Returns how long to leave Slack alone."""
        try:
            for run, cursor in reversed(self.store.cursors().items()):
                if cursor > self._seen.get(run, 0) and time.monotonic() >= self._not_before.get(run, 0):
                    self._follow(run, cursor)
        except TryLater as error:
            self._warn(f"Slack: {error}. Trying again soon.")
            return error.seconds or _AFTER_AN_OUTAGE
        except sa.exc.SQLAlchemyError as error:
            self._warn(f"cannot read the store ({type(error).__name__}). Trying again soon.")
            return _AFTER_AN_OUTAGE
        return 0

    def _follow(self, run: str, cursor: int) -> None:
        new_events = list(self.store.events(run, self._seen.get(run, 0), TYPES))
        done = True
        channels = self._channels(run) if new_events else []
        for channel in channels:
            try:
                update_thread(self._slack, self.store, run, channel)
            except Held:
                done = False
            except DoggedlyError as error:
                self._warn(f"run {run} in {channel}: {error}.")
                done = False
                self._not_before[run] = time.monotonic() + _AFTER_A_REFUSAL
        if done:
            self._seen[run] = cursor

    def _channels(self, run: str) -> list[str]:
        """The channels of a run's threads. A run that ended before the bot began gets no new thread."""
        threads = channels_with_a_thread(self.store, run)
        view = self.store.view(run)
        if view.mock or (view.ended_at and view.ended_at < self._began):
            return threads
        wanted = list(dict.fromkeys([*threads, *self._named_by_the_task(run)]))
        return wanted or ([self._channel] if self._channel else [])

    def _named_by_the_task(self, run: str) -> list[str]:
        task, _ = self.store.definition(run)
        try:
            channels = Hitl.model_validate(task.get("hitl") or {}).channels
        except (AttributeError, ValueError):  # Any Temporal client can start a run, with any task.
            return []
        targets = []
        for channel in channels:
            if channel.type == "slack" and channel.target:
                with suppress(SetupError):  # The run itself warns of it.
                    targets.append(resolved("slack", channel.target, load_env(self._settings, run)))
        return [target for target in targets if not is_url(target)]
