"""Workers for the user's own cluster, tied to a terminal or a service manager."""

import asyncio
import os
import signal
from collections.abc import Sequence
from functools import partial

from doggedly.host.logs import configure_logging
from doggedly.host.settings import Settings
from doggedly.host.stack.connect import connect
from doggedly.host.stack.daemons import WORKER, python_command, worker_env
from doggedly.model.errors import SetupError
from doggedly.telemetry.variables import validate_telemetry
from doggedly.worker.restarting_process import RestartingProcess
from doggedly.workspace.remote import require_hub


def run_workers(settings: Settings, roles: Sequence[str]) -> None:
    """Works until it is told to stop. With one role this process becomes the worker, for others to supervise."""
    validate_telemetry(os.environ)
    if len(roles) == 1:
        command = python_command(WORKER, roles[0])
        os.execve(command[0], command, worker_env(settings))
    if settings.health_port:
        raise SetupError("Two workers cannot share DOGGEDLY_HEALTH_PORT. Run each with its own --role and port.")
    configure_logging(settings.log_level)
    asyncio.run(_supervise(settings, roles))


async def _supervise(settings: Settings, roles: Sequence[str]) -> None:
    await connect(settings)  # A wrong address is an error, not a crash loop.
    if settings.hub:
        require_hub(settings.hub, os.environ)
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    async def spawn(role: str) -> asyncio.subprocess.Process:
        return await asyncio.create_subprocess_exec(*python_command(WORKER, role), env=worker_env(settings))

    children = [
        RestartingProcess(f"{role}-worker", partial(spawn, role), grace=settings.grace_seconds + 2) for role in roles
    ]
    tasks = [asyncio.create_task(child.keep_running()) for child in children]
    await stopping.wait()
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
