"""Runs a task's `environment.services` in a lane on this machine."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from doggedly.activities.environments.local import run_command
from doggedly.activities.environments.venue import ProcessSpec
from doggedly.core.text import clip, storable
from doggedly.host.children import record_child
from doggedly.host.sandbox.signals import terminate
from doggedly.model.task.environment import Service
from doggedly.workspace import files

_STOP_SECONDS = 10
_POLL_SECONDS = 0.1
_LOG_BYTES = 3000
_WATCH_SECONDS = 1
"""How long to watch a service that has not been seen to come up, for a failure."""


class Services:
    """A lane's services. They carry the attempt's tag, so whatever `stop` leaves ends with its other processes."""

    def __init__(self, cwd: Path, logs: Path, launch: Callable[[str], Awaitable[ProcessSpec]]) -> None:
        self._cwd, self._logs, self._launch = cwd, logs, launch
        self._running: list[asyncio.subprocess.Process] = []
        self._unconfirmed: list[tuple[Service, asyncio.subprocess.Process]] = []

    async def start(self, service: Service) -> str | None:
        """Starts a service and waits until it is ready. Returns the reason if it is not."""
        launch, log = await self._launch(service.command), self._log(service)
        with files.create(log) as output:
            process = await asyncio.create_subprocess_exec(
                *launch.argv,
                cwd=self._cwd,
                env=launch.env,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        record_child(process.pid, launch.env)
        self._running.append(process)
        if service.ready is None:
            return await self._watch_for_failure(service, process)
        probe, deadline = await self._launch(service.ready), time.monotonic() + service.timeout_seconds
        is_first = True
        while True:
            done = await run_command(probe, self._cwd, max(1, deadline - time.monotonic()), _nothing)
            # A command that exits 0 has put the service in the background.
            if process.returncode:
                return self._ended(service, process)
            if done.code == 0:
                return await self._watch_for_failure(service, process) if is_first else None
            is_first = False
            if time.monotonic() > deadline:
                said = f"{_tail(log)}\n`{service.ready}` says: {clip(done.output.strip(), 1000) or 'nothing'}"
                return f"the service {service.name} was not ready after {service.timeout_seconds:g} s:\n{said.strip()}"
            await asyncio.sleep(_POLL_SECONDS)

    async def _watch_for_failure(self, service: Service, process: asyncio.subprocess.Process) -> str | None:
        """What answers at once may be the user's own server, on a port that this one is about to find taken."""
        self._unconfirmed.append((service, process))
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), _WATCH_SECONDS)
        return next(iter(self.never_up()), None)

    def never_up(self) -> list[str]:
        """The failures of the services that were not seen to come up. A check's result then says nothing."""
        return [
            self._ended(service, process) for service, process in self._unconfirmed if (process.returncode or 0) > 0
        ]

    def _ended(self, service: Service, process: asyncio.subprocess.Process) -> str:
        return f"the service {service.name} ended with exit {process.returncode}:\n{_tail(self._log(service))}"

    def _log(self, service: Service) -> Path:
        return self._logs / f"service-{service.name}.log"

    async def stop(self) -> None:
        """Sends SIGTERM, last first, so that a database can close its files and `docker compose up` clean up."""
        self._unconfirmed.clear()
        while self._running:
            process = self._running.pop()
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError, TimeoutError):
                    async with asyncio.timeout(_STOP_SECONDS):
                        terminate(process.pid, group=True)
                        await process.wait()


async def _nothing() -> None:
    """What `ready` leaves running is ended with the services."""


def _tail(log: Path) -> str:
    return storable(files.tail(log, _LOG_BYTES).decode(errors="replace")).strip()
