"""A process that is started again whenever it dies."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

import structlog

log = structlog.get_logger(__name__)

STEADY_SECONDS = 30
"""A process that lives this long is not in a crash loop."""


def restart_delay(deaths: int) -> float:
    """Seconds to wait after so many early deaths in a row. A lone crash, or two, cost no time."""
    return 0.0 if deaths <= 2 else min(0.25 * 2.0 ** min(deaths - 3, 10), 10.0)


@dataclass
class RestartingProcess:
    name: str
    spawn: Callable[[], Awaitable[asyncio.subprocess.Process]]
    grace: float
    """Seconds between being asked to stop and being killed."""
    changed: Callable[[], None] = lambda: None
    process: asyncio.subprocess.Process | None = None
    exits: list[int] = field(default_factory=list)
    """The last exit codes since the process last ran steadily."""

    async def keep_running(self) -> None:
        """Runs until it is cancelled, and then stops the process."""
        try:
            while True:
                code = await self._run_once()
                self.exits = [*self.exits[-19:], code]
                log.warning("process ended", process=self.name, code=code)
                self.changed()
                await asyncio.sleep(restart_delay(len(self.exits)))
        finally:
            await self.stop()

    async def stop(self) -> None:
        if not (process := self.process):
            return
        with suppress(ProcessLookupError, TimeoutError):
            process.terminate()
            await asyncio.wait_for(process.wait(), self.grace)
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()

    async def _run_once(self) -> int:
        try:
            self.process = await self.spawn()
        except OSError as error:
            log.error("process cannot start", process=self.name, error=str(error))
            return 1
        log.info("process started", process=self.name, pid=self.process.pid)
        self.changed()
        with suppress(TimeoutError):
            return await asyncio.wait_for(self.process.wait(), STEADY_SECONDS)
        self.exits = []
        self.changed()
        return await self.process.wait()
