"""Starts a new run's workflow."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from doggedly.client import arguments, waiting
from doggedly.client.reader import RunReader
from doggedly.core.tasks.parse import parse_task
from doggedly.host.secrets.shell_env import drop_env, save_env
from doggedly.model.errors import SetupError
from doggedly.model.payloads.run import RunOptions
from doggedly.model.task.spec import Task
from doggedly.telemetry.variables import vet_telemetry


async def start_run(
    records: RunReader, task: Task, data: dict[str, Any], launch: RunOptions, env: Mapping[str, str] | None
) -> str:
    """Returns the new run's id once its base commit is pinned. An id that is taken is replaced by another."""
    settings = records.settings
    if not settings.hub:  # There only the workers' variables count.
        vet_telemetry(os.environ if env is None else env)
    server = await waiting.reach(records)
    while True:
        run = arguments.new_run_id(task)
        if settings.run_dir(run).exists() or await asyncio.to_thread(records.store.exists, run):
            continue
        if settings.hub and launch.saved is None:
            launch.origin = await asyncio.to_thread(records.pin, run, parse_task(data).workspace, launch.dirty)
        save_env(settings, run, dict(os.environ if env is None else env))
        try:
            if await server.start(run, task, data, launch):
                await waiting.until_pinned(records, run)
                return run
        except BaseException:
            # The caller gets no handle, so the run must not go on to spend.
            with suppress(SetupError):
                await server.cancel(run)
            drop_env(settings, run)
            raise
        drop_env(settings, run)
