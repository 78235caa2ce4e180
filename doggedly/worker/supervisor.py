"""Keeps a home's Temporal server and its two workers running, for as long as they are needed."""

import asyncio
import os
import signal
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import structlog
from filelock import Timeout

from doggedly.host import durability
from doggedly.host.files import last_line
from doggedly.host.logs import configure_logging, trim
from doggedly.host.process_ids import identify
from doggedly.host.secrets.keys import read_keys
from doggedly.host.settings import Settings
from doggedly.host.stack.daemons import WORKER, python_command
from doggedly.host.stack.state import (
    StackState,
    database,
    digest,
    installed_build,
    last_use,
    read_state,
    stack_lock,
    write_state,
)
from doggedly.worker import server
from doggedly.worker.ports import claim_port, is_free, port_of
from doggedly.worker.public_ports import PublicPorts
from doggedly.worker.restarting_process import RestartingProcess
from doggedly.worker.stuck.frozen import FreezeWatch, heartbeat_file

log = structlog.get_logger("doggedly.worker.supervisor")

ROLES = ("workflow", "activity")
START_FAILURES = (1, 2, 126, 127)
"""How Python, Go and a shell exit when they cannot start. A worker that had started exits otherwise."""


class Supervisor:
    def __init__(self, settings: Settings, temporal: Path) -> None:
        self.settings, self.temporal = settings, temporal
        self.identity = identify(os.getpid())
        self.public = PublicPorts(settings, temporal, lambda: [port_of(claim) for claim in self.claims])
        self.claims = [claim_port(read_state(settings).server_port), claim_port()]
        """The server's own gRPC and HTTP ports."""
        self.listening: int | None = None
        """The pid of the server that was seen to hold our ports."""
        self.unfinished = settings.stack_dir / "creating"
        """Exists while the server sets up a new database."""
        self.stopping = asyncio.Event()
        self.stack_lock = stack_lock(settings)
        # The server's own shutdown waits seconds for absent clients, and it commits every write before it answers.
        self.server = RestartingProcess("server", self._spawn_server, grace=0, changed=self._changed)
        self.workers = [
            RestartingProcess(f"{role}-worker", partial(self._spawn_worker, role), grace=5, changed=self._changed)
            for role in ROLES
        ]

    async def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self.stopping.set)
        serving = asyncio.create_task(self.server.keep_running())
        others = [
            *(asyncio.create_task(worker.keep_running()) for worker in self.workers),
            *(asyncio.create_task(self._kill_when_frozen(*pair)) for pair in zip(ROLES, self.workers, strict=True)),
            *(asyncio.create_task(proxy.keep_running()) for proxy in self.public.processes),
            *(asyncio.create_task(job) for job in (self._await_server(), self._housekeeping(), self.stopping.wait())),
        ]
        done, _ = await asyncio.wait([serving, *others], return_when=asyncio.FIRST_COMPLETED)
        self.stopping.set()
        self._changed()
        for tasks in (others, [serving]):  # The workers need the server to hand their work back.
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        log.info("stopped")
        for task in done:
            task.result()

    def state(self) -> StackState:
        def identity(child: RestartingProcess) -> str | None:
            return identify(child.process.pid) if child.process and child.process.returncode is None else None

        return StackState(
            supervisor=self.identity,
            server=identity(self.server),
            workers=tuple(filter(None, map(identity, self.workers))),
            port=self.public.port,
            ui_port=self.public.ui_port,
            server_port=port_of(self.claims[0]),
            ready=self._server_is_ready() and not self.stopping.is_set(),
            problem=self._problem(),
            build=installed_build(),
            python=sys.executable,
            store=digest(self.settings.store_url),
            keys=tuple(read_keys()),
        )

    def _server_is_ready(self) -> bool:
        process = self.server.process
        return process is not None and process.returncode is None and process.pid == self.listening

    def _problem(self) -> str | None:
        for child in (self.server, *self.workers):
            recovered = child is self.server and self._server_is_ready()
            if sum(code in START_FAILURES for code in child.exits[-3:]) == 3 and not recovered:
                output = self._output(child.name)
                return f"The local {child.name} fails to start: {last_line(output)}\nSee {output}, and repair that."
        return None

    def _changed(self) -> None:
        if self._owns_home():
            try:
                write_state(self.settings, self.state())
            except OSError as error:  # A full disk must not stop the supervision. `_housekeeping` tries again.
                log.error("cannot record the stack's state", error=str(error))

    def _owns_home(self) -> bool:
        """False once the home has been deleted."""
        return read_state(self.settings).supervisor == self.identity

    def _output(self, name: str) -> Path:
        return self.settings.logs / f"{name}.out"

    async def _spawn(self, name: str, command: list[str]) -> asyncio.subprocess.Process:
        with self._output(name).open("ab") as output:
            # The claims are shared, so that no other home takes a port that our orphaned workers still dial.
            return await asyncio.create_subprocess_exec(
                *command, stdout=output, stderr=output, pass_fds=[claim.fileno() for claim in self.claims]
            )

    async def _spawn_worker(self, role: str) -> asyncio.subprocess.Process:
        return await self._spawn(f"{role}-worker", python_command(WORKER, role, self.settings.home))

    async def _spawn_server(self) -> asyncio.subprocess.Process:
        for index, claim in enumerate(self.claims):
            if not is_free(port_of(claim)):
                log.warning("another program took the port", port=port_of(claim))
                self.claims[index] = claim_port()
                claim.close()
                await asyncio.gather(*(child.stop() for child in (*self.workers, *self.public.processes)))
        file = database(self.settings)
        if self.unfinished.exists() or not file.exists():
            # The server creates its tables only in a new file, so it never recovers from a kill in the midst of that.
            self.unfinished.touch()
            durability.sync(self.settings.stack_dir)
            for part in ("", "-wal", "-shm", "-journal"):
                Path(f"{file}{part}").unlink(missing_ok=True)
        command = server.server_command(self.temporal, file, *map(port_of, self.claims))
        return await self._spawn("server", command)

    async def _await_server(self) -> None:
        """Announces each new server once it listens."""
        while True:
            process = self.server.process
            if process and process.returncode is None and server.listens(process.pid, *map(port_of, self.claims)):
                self.listening = process.pid
                if self.unfinished.exists():  # If a power cut brought it back, the database would be deleted.
                    self.unfinished.unlink()
                    durability.sync(self.settings.stack_dir)
                with suppress(OSError):
                    last_use(self.settings).touch()
                self._changed()
                while process.returncode is None and not await server.extend_retention(
                    self.temporal, self.state().server_address
                ):
                    await asyncio.sleep(1)
                await process.wait()
            await asyncio.sleep(0.03)

    async def _kill_when_frozen(self, role: str, worker: RestartingProcess) -> None:
        watch = FreezeWatch(heartbeat_file(self.settings, role))
        while True:
            await asyncio.sleep(1)
            if self._server_is_ready() and (process := worker.process) and watch.is_frozen(process.pid):
                log.error("the worker is frozen, and is replaced", process=worker.name)
                with suppress(ProcessLookupError):
                    process.kill()

    async def _housekeeping(self) -> None:
        """Keeps the state file current and the logs bounded. Returns when the stack is no longer needed."""
        while self._owns_home() and not await self._is_idle():
            if read_state(self.settings) != self.state():
                self._changed()
            for name in ("supervisor", "proxy", self.server.name, *(worker.name for worker in self.workers)):
                trim(self._output(name))
            await asyncio.sleep(1)

    async def _is_idle(self) -> bool:
        """If true, the stack lock stays held until this process is gone, and the next command starts a new stack."""
        if not self._unused() or any(self.settings.automation_dirs("schedule")):
            return False
        if self._server_is_ready():
            if await server.may_have_open_runs(self.temporal, self.state().server_address):
                with suppress(OSError):
                    last_use(self.settings).touch()
                return False
        elif not self._problem():
            return False
        with suppress(Timeout):
            self.stack_lock.acquire(blocking=False)
            if self._unused():
                log.info("idle")
                return True
            self.stack_lock.release()
        return False

    def _unused(self) -> bool:
        with suppress(OSError):
            return 0 < self.settings.idle_seconds < time.time() - last_use(self.settings).stat().st_mtime
        return False


def main(temporal: str, home: str) -> None:
    # As nobody's child it is not ended along with the command, or the attempt, that started it.
    if os.fork():
        os._exit(0)
    settings = Settings(home=home)
    configure_logging(settings.log_level, file=settings.logs / "supervisor.log")
    supervisor = Supervisor(settings, Path(temporal))
    write_state(settings, supervisor.state())
    # `launch_supervisor` reads this to its end. If it was interrupted, the stack starts all the same.
    with suppress(BrokenPipeError):
        os.write(1, b"started\n")
    os.dup2(2, 1)
    asyncio.run(supervisor.run())
    os._exit(0)  # Releases the stack lock only as the process ends.


if __name__ == "__main__":
    main(*sys.argv[1:])
