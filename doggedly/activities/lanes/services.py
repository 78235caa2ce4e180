"""Runs a task's `environment.services` in a lane on this machine."""

import asyncio
import os
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from doggedly.activities.environments.local import run_command
from doggedly.activities.environments.venue import Launch
from doggedly.model.environment import Service
from doggedly.rules.text import clip, storable

_STOP_SECONDS = 10
_POLL_SECONDS = 0.1
_LOG_BYTES = 3000


class Services:
    """They carry the attempt's tag, so whatever `stop` leaves is ended with its other processes."""

    def __init__(self, cwd: Path, logs: Path, launch: Callable[[str], Awaitable[Launch]]) -> None:
        self._cwd, self._logs, self._launch = cwd, logs, launch
        self._running: list[asyncio.subprocess.Process] = []

    async def start(self, service: Service) -> str | None:
        """Returns once it is ready, or with the reason why it is not."""
        launch, log = await self._launch(service.command), self._logs / f"service-{service.name}.log"
        with log.open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                *launch.argv,
                cwd=self._cwd,
                env=launch.env,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._running.append(process)
        if service.ready is None:
            return None
        probe, deadline = await self._launch(service.ready), time.monotonic() + service.timeout_seconds
        while True:
            done = await run_command(probe, self._cwd, max(1, deadline - time.monotonic()), _nothing)
            # A command that exits 0 has put the service in the background.
            if process.returncode:
                return f"the service {service.name} ended with exit {process.returncode}:\n{_tail(log)}"
            if done.code == 0:
                return None
            if time.monotonic() > deadline:
                said = f"{_tail(log)}\n`{service.ready}` says: {clip(done.output.strip(), 1000) or 'nothing'}"
                return f"the service {service.name} was not ready after {service.timeout_seconds:g} s:\n{said.strip()}"
            await asyncio.sleep(_POLL_SECONDS)

    async def stop(self) -> None:
        """Asks them to end, last first, so that a database can close its files and `docker compose up` clean up."""
        while self._running:
            process = self._running.pop()
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError, TimeoutError):
                    async with asyncio.timeout(_STOP_SECONDS):
                        os.killpg(process.pid, signal.SIGTERM)
                        await process.wait()


async def _nothing() -> None:
    """What `ready` leaves running is ended with the services."""


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_BYTES))
        return storable(file.read().decode(errors="replace")).strip()
