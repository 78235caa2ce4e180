"""Runs a program whose children may keep its pipes open after it has exited."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from doggedly.host.children import record_child
from doggedly.host.sandbox.signals import terminate

CHUNK_BYTES = 16 * 1024  # Small, so that a talkative agent leaves the loop time for heartbeats.
MAX_PIPE_BYTES = 2**20
GRACE_SECONDS = 5


async def run_child(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes,
    on_stdout: Callable[[bytes], None],
    on_stderr: Callable[[bytes], None],
    timeout: float,
) -> int | None:
    """Returns the exit code (minus the signal, if one killed it), or None if the time ran out."""
    with ExitStack() as stack:
        # The pipes are ours, because with its own asyncio waits for them to close, and not for the exit.
        (in_r, in_w), (out_r, out_w), (err_r, err_w) = os.pipe(), os.pipe(), os.pipe()
        feed = stack.enter_context(os.fdopen(in_w, "wb", buffering=0))
        stack.callback(os.close, out_r)
        stack.callback(os.close, err_r)
        try:
            process = await asyncio.create_subprocess_exec(
                *argv, cwd=cwd, env=env, stdin=in_r, stdout=out_w, stderr=err_w, start_new_session=True
            )
        finally:
            for end in (in_r, out_w, err_w):
                os.close(end)
        record_child(process.pid, env)
        exited = asyncio.ensure_future(process.wait())
        readers = [asyncio.create_task(_read(*pair, exited)) for pair in ((out_r, on_stdout), (err_r, on_stderr))]
        helpers = [*readers, asyncio.create_task(_write(feed.fileno(), stdin, feed.close))]
        try:
            await asyncio.wait([exited, *readers], timeout=timeout, return_when=asyncio.FIRST_EXCEPTION)
            timed_out = not exited.done()
            if timed_out:
                if process.returncode is None:
                    terminate(process.pid)
                await asyncio.wait([exited], timeout=GRACE_SECONDS)
                with suppress(ProcessLookupError):
                    process.kill()
            await asyncio.gather(*readers)
            return None if timed_out else await exited
        finally:
            if process.returncode is None:
                terminate(process.pid)
            for helper in helpers:
                helper.cancel()
            await asyncio.gather(*helpers, return_exceptions=True)


async def _read(fd: int, sink: Callable[[bytes], None], exited: asyncio.Future[int]) -> None:
    loop = asyncio.get_running_loop()
    os.set_blocking(fd, False)
    wake = asyncio.Event()
    exited.add_done_callback(lambda _: wake.set())
    loop.add_reader(fd, wake.set)
    try:
        while not exited.done():
            await wake.wait()
            wake.clear()
            with suppress(BlockingIOError):
                if not (chunk := os.read(fd, CHUNK_BYTES)):
                    return
                sink(chunk)
        # All that the program wrote is in the pipe by now. What its children write later is not its output.
        with suppress(BlockingIOError):
            sink(os.read(fd, MAX_PIPE_BYTES))
    finally:
        loop.remove_reader(fd)


async def _write(fd: int, data: bytes, close: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    os.set_blocking(fd, False)
    wake = asyncio.Event()
    rest = memoryview(data)
    loop.add_writer(fd, wake.set)
    try:
        with suppress(BrokenPipeError):
            while rest:
                await wake.wait()
                wake.clear()
                with suppress(BlockingIOError):
                    rest = rest[os.write(fd, rest) :]
    finally:
        loop.remove_writer(fd)
        close()
