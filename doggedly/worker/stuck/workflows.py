"""Ends a workflow worker in which one activation is stuck, and leaves a record of the run that it belongs to.

This takes the place of Temporal's deadlock detector, which goes by the wall clock and retries a stuck run for ever.
"""

import asyncio
import faulthandler
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from temporalio.bridge.proto.workflow_activation import WorkflowActivation

from doggedly.host.process_ids import living_pid
from doggedly.host.processes import worker_id

CPU_SECONDS = 10
BLOCKED_SECONDS = 20
_HEADER_BYTES = 512
_USERS_FRAME = re.compile(r'File "(?!/|<frozen)([^"]+)", line (\d+)')


@dataclass(frozen=True)
class Stuck:
    workflow: str
    execution: str
    trace: str

    @property
    def reason(self) -> str:
        frame = _USERS_FRAME.search(self.trace)
        where = f"{frame[1]}, line {frame[2]}: " if frame else ""
        return (
            f"{where}the code was stuck in one call, and held up every other run. The usual cause is a regular "
            "expression that backtracks, or a call that blocks. Simplify it, or move the work into `shell(...)`"
        )


class WatchedActivations(ThreadPoolExecutor):
    """Runs activations one at a time, as the GIL would anyway, so that a stuck one is known for certain.

    A call into C can hold the GIL and so keep all Python code from running. Hence a timer of the kernel ends the
    process, and `faulthandler` adds the stacks to a file whose header names the run.
    """

    def __init__(self, home: Path) -> None:
        super().__init__(1, "activation")
        self._workflows: dict[str, str] = {}
        self._running: tuple[int, int] | None = None
        """The thread, and the number of the activation."""
        self._count = 0
        self._record = _open_record(home)
        faulthandler.register(signal.SIGPROF, self._record, all_threads=True, chain=True)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        (activation,) = args
        return super().submit(self._activate, fn, activation)

    def _activate(self, activate: Callable[[WorkflowActivation], Any], activation: WorkflowActivation) -> Any:
        execution = activation.run_id
        for job in activation.jobs:
            if job.HasField("initialize_workflow"):
                self._workflows[execution] = job.initialize_workflow.workflow_id
        header = f"{execution} {self._workflows.get(execution, '')}".encode()[:_HEADER_BYTES]
        with suppress(OSError):
            os.pwrite(self._record, header.ljust(_HEADER_BYTES), 0)
        self._count += 1
        self._running = threading.get_ident(), self._count
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            return activate(activation)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            self._running = None
            if any(job.HasField("remove_from_cache") for job in activation.jobs):
                self._workflows.pop(execution, None)

    async def watch_for_blocking(self) -> None:
        """A blocked activation uses no CPU. It stays at one instruction while this thread gets its turns."""
        seen, turns = None, 0
        while True:
            await asyncio.sleep(1)
            position = self._position()
            turns = turns + 1 if position and position == seen else 0
            seen = position
            if turns >= BLOCKED_SECONDS:
                signal.raise_signal(signal.SIGPROF)

    def _position(self) -> object:
        running = self._running
        frame = running and sys._current_frames().get(running[0])
        return frame and (running, frame.f_code, frame.f_lasti)


def stuck_before(home: Path) -> Iterator[Stuck]:
    """What ended the earlier workers of this home. A record is deleted once the caller has dealt with it."""
    for file in (home / "activations").glob("*"):
        if living_pid(file.name) is None:
            with suppress(FileNotFoundError):
                content = file.read_bytes()
                execution, _, workflow = content[:_HEADER_BYTES].decode(errors="replace").strip().partition(" ")
                if workflow and (trace := content[_HEADER_BYTES:].decode(errors="replace")):
                    yield Stuck(workflow, execution, trace)
                file.unlink()


def _open_record(home: Path) -> int:
    try:
        (home / "activations").mkdir(exist_ok=True)
        handle = os.open(home / "activations" / worker_id(), os.O_WRONLY | os.O_CREAT, 0o600)
    except OSError:  # A full disk must not keep the worker from starting.
        return os.open(os.devnull, os.O_WRONLY)
    os.lseek(handle, _HEADER_BYTES, os.SEEK_SET)
    return handle
