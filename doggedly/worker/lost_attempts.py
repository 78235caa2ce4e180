"""Has Temporal retry a dead local worker's activities at once, where it would wait for a missed heartbeat."""

import asyncio
import os
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from temporalio import activity
from temporalio.api.failure.v1 import ApplicationFailureInfo, Failure
from temporalio.api.workflowservice.v1 import RespondActivityTaskFailedRequest
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from doggedly.host.process_ids import living_pid
from doggedly.host.processes import worker_id
from doggedly.host.settings import Settings


class RunningAttempts(Interceptor):
    """Keeps the task token of each running attempt in a file. If one is lost, the heartbeat's timeout still holds."""

    def __init__(self, settings: Settings) -> None:
        self._folder = settings.stack_dir / "attempts"
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Noted(next, self._folder)

    async def fail_those_of_dead_workers(self, client: Client) -> None:
        lost = [file for file in self._folder.iterdir() if not living_pid(file.stem)]
        await asyncio.gather(*(_fail(client, file) for file in lost))


class _Noted(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, folder: Path) -> None:
        super().__init__(next)
        self._file = folder / f"{worker_id()}.{os.urandom(8).hex()}"

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        with suppress(OSError):
            self._file.write_bytes(activity.info().task_token)
        try:
            return await self.next.execute_activity(input)
        finally:
            self._file.unlink(missing_ok=True)


async def _fail(client: Client, file: Path) -> None:
    """The token names one attempt, so Temporal refuses it if that has ended."""
    info = ApplicationFailureInfo(type="WorkerDied")
    info.next_retry_delay.FromTimedelta(timedelta(milliseconds=10))
    failure = Failure(message="its worker died", application_failure_info=info)
    with suppress(OSError, RPCError):
        request = RespondActivityTaskFailedRequest(
            namespace=client.namespace, task_token=file.read_bytes(), failure=failure
        )
        await client.workflow_service.respond_activity_task_failed(request, retry=True, timeout=timedelta(seconds=10))
    file.unlink(missing_ok=True)
