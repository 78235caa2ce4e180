"""The agent's process."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from doggedly.activities.agents.endings import early_exit
from doggedly.activities.agents.protocol import Session
from doggedly.model.agents import Ending

LOG_TAIL_BYTES = 4000
EXIT_SECONDS = 3
POLL_SECONDS = 0.05


async def spawn(session: Session, argv: Sequence[str], env: Mapping[str, str]) -> asyncio.subprocess.Process:
    session.scratch.mkdir(parents=True, exist_ok=True)
    start, pipe = session.launch(argv, env), asyncio.subprocess.PIPE
    with _log(session).open("wb") as log:
        return await asyncio.create_subprocess_exec(
            *start.argv, cwd=session.cwd, env=start.env, stdin=pipe, stdout=pipe, stderr=log
        )


async def exited(child: asyncio.subprocess.Process) -> None:
    """`child.wait()` also waits for the pipes, which the agent's commands may hold open."""
    while child.returncode is None:
        await asyncio.sleep(POLL_SECONDS)


async def await_exit(child: asyncio.subprocess.Process) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(exited(child), EXIT_SECONDS)


async def stop(child: asyncio.subprocess.Process) -> None:
    """SIGTERM first, on which an agent saves its conversation."""
    try:
        if child.stdin:
            child.stdin.close()
        with suppress(ProcessLookupError):
            child.terminate()
        await await_exit(child)
    finally:
        with suppress(ProcessLookupError):
            child.kill()


def exit_ending(session: Session, code: int | None) -> Ending:
    """The ending of an agent that left in the middle of the conversation."""
    with _log(session).open("rb") as log:
        log.seek(max(0, _log(session).stat().st_size - LOG_TAIL_BYTES))
        return early_exit("The agent", code, log.read().decode(errors="replace"))


def _log(session: Session) -> Path:
    return session.scratch / "acp.log"
