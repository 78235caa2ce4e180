"""Starts a new run's workflow."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from doggedly.client import arguments, waiting
from doggedly.client.reader import RunReader
from doggedly.core.tasks.parse import parse_task, task_data
from doggedly.host.secrets.shell_env import drop_env, save_env
from doggedly.model.errors import SetupError
from doggedly.model.payloads.run import RunOptions
from doggedly.model.task.spec import Task
from doggedly.telemetry.variables import validate_telemetry


async def start_named_run(reader: RunReader, run: str, task: Task, options: RunOptions, env: Mapping[str, str]) -> None:
    """Starts the run of this id unless that has been done, and returns once its base commit is pinned."""
    if not await asyncio.to_thread(reader.store.exists, run):
        save_env(reader.settings, run, env)
        await (await waiting.reach(reader)).start(run, task, task_data(task), options)
    await waiting.until_pinned(reader, run)


async def start_run(
    reader: RunReader, task: Task, data: dict[str, Any], options: RunOptions, env: Mapping[str, str] | None
) -> str:
    """Returns the new run's id once its base commit is pinned. An id that is taken is replaced by another."""
    settings = reader.settings
    if not settings.hub:  # There only the workers' variables count.
        validate_telemetry(os.environ if env is None else env)
    server = await waiting.reach(reader)
    while True:
        run = arguments.new_run_id(task)
        if settings.run_dir(run).exists() or await asyncio.to_thread(reader.store.exists, run):
            continue
        if settings.hub and options.saved is None:
            options.origin = await asyncio.to_thread(reader.pin, run, parse_task(data).workspace, options.dirty)
        save_env(settings, run, dict(os.environ if env is None else env))
        try:
            if await server.start(run, task, data, options):
                await waiting.until_pinned(reader, run)
                return run
        except BaseException:
            # The caller gets no handle, so the run must not go on to spend.
            with suppress(SetupError):
                await server.cancel(run)
            drop_env(settings, run)
            raise
        drop_env(settings, run)
