"""Starts and stops an ACP agent's process."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from doggedly.activities.agents.protocol import Session
from doggedly.host.children import record_child
from doggedly.host.sandbox.signals import terminate
from doggedly.workspace import files

LOG_TAIL_BYTES = 4000
EXIT_SECONDS = 3
POLL_SECONDS = 0.05


async def spawn(session: Session, argv: Sequence[str], env: Mapping[str, str]) -> asyncio.subprocess.Process:
    session.scratch.mkdir(parents=True, exist_ok=True)
    start, pipe = session.launch(argv, env), asyncio.subprocess.PIPE
    with files.create(_log(session)) as log:
        child = await asyncio.create_subprocess_exec(
            *start.argv, cwd=session.cwd, env=start.env, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True
        )
    record_child(child.pid, start.env)
    return child


async def exited(child: asyncio.subprocess.Process) -> None:
    """`child.wait()` also waits for the pipes, which the agent's commands may hold open."""
    while child.returncode is None:
        await asyncio.sleep(POLL_SECONDS)


async def await_exit(child: asyncio.subprocess.Process) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(exited(child), EXIT_SECONDS)


async def stop(child: asyncio.subprocess.Process) -> None:
    """SIGTERM first, on which an agent saves its conversation. Behind a launcher, it is done when its pipes close."""
    try:
        if child.stdin:
            child.stdin.close()
        if child.returncode is None:
            terminate(child.pid)
        with suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), EXIT_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            child.kill()


def stderr_tail(session: Session) -> str:
    return files.tail(_log(session), LOG_TAIL_BYTES).decode(errors="replace")


def _log(session: Session) -> Path:
    return session.scratch / "acp.log"
