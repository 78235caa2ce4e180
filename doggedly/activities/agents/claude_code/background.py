"""Waits for the commands that the model left running in the background, whose results it was promised."""

import asyncio
import time
from collections.abc import Callable

from doggedly.activities.agents.claude_code.frames import Frame
from doggedly.activities.agents.protocol import Runtime
from doggedly.model.agents import Step

REMINDER_SECONDS: float = 60
MARGIN_SECONDS = 3
"""The wait ends this long before the session's time limit, so that the work counts as finished and is checked."""
_TICK_SECONDS = 0.25
_REMINDER = (
    "Your session stays open for these background commands: {}. Stop each one that does not end by itself, such as a "
    "server or a watcher, with TaskStop or `kill`, and give your final answer again. For one whose result you need, "
    "just end your turn: you are told when it is done."
)


class Background:
    def __init__(self, runtime: Runtime, seconds_left: float | None) -> None:
        self._runtime = runtime
        self._deadline = None if seconds_left is None else time.monotonic() + seconds_left - MARGIN_SECONDS
        self.commands: dict[str, str] = {}
        """The description of each running command, by its id."""

    def changed(self, tasks: list[Frame]) -> None:
        self.commands = {
            task["task_id"]: task.get("description", "") for task in tasks if task["task_type"] == "local_bash"
        }

    async def wait(self, is_idle: Callable[[], bool], say: Callable[[str], None]) -> None:
        """Returns when the session has no time left to wait. Only the model can tell a build from a server."""
        reminded: set[str] = set()
        since = None
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            if not (self.commands and is_idle()):
                since = None
                continue
            self._runtime.alive()  # A quiet build is no stall.
            now, names = time.monotonic(), ", ".join(f"{text} (ID {key})" for key, text in self.commands.items())
            if since is None:
                since = now
                self._runtime.step(Step(type="system", content={"text": f"Waiting for: {names}"}))
            if self._deadline is not None and now >= self._deadline:
                self._runtime.step(Step(type="system", content={"text": f"The session's time is up. Stopped: {names}"}))
                return
            if now - since >= REMINDER_SECONDS and not reminded.issuperset(self.commands):
                reminded.update(self.commands)
                say(_REMINDER.format(names))
