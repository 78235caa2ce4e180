"""Carries out faults on a rig, and repairs those that last."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import psutil

from benchmarks.chaos.disk import stop_all
from benchmarks.chaos.faults import Fault, top_up
from benchmarks.chaos.repositories import damage
from benchmarks.chaos.resets import Resetter
from benchmarks.chaos.rig import Rig
from benchmarks.chaos.user import User
from doggedly.host.stack.connect import stack_status

T = TypeVar("T")

_STARVED_RUNS, _STARVED_WAITS = 0.02, 0.6
"""The seconds of one cycle of a starved process, which so gets about 3% of a core."""


class Saboteur:
    """Its faults must begin one at a time."""

    def __init__(self, rig: Rig, user: User) -> None:
        self._rig, self._user = rig, user
        self._resetter = Resetter()
        self._broken: dict[object, str] = {}
        """The victims of the faults that last, each with its name. A victim is a process or a name."""
        self._stops: Counter[psutil.Process] = Counter()
        self._repairs: list[asyncio.Task[None]] = []
        self.damage: list[str] = []
        """What a power cut did to the user's repository."""

    async def strike(self, fault: Fault) -> str | None:
        """Says what was hit, or None if there is no such victim just now. What lasts is repaired in the background."""
        match fault.kind.split(" ", 1):
            case ["cut", "power"]:
                return await self._cut_power()
            case ["freeze", "stack"]:
                return await self._freeze_stack(fault.seconds)
            case ["fill", "disk"]:
                return None if "disk" in self._broken else self._lasting("disk", fault, self._fill(fault.seconds))
            case ["reset", "run"]:
                return await self._reset(fault.pick)
            case [_, "network"]:
                return self._cut_network(fault)
            case _:
                return self._signal(fault)

    async def wait_for_repairs(self) -> None:
        await asyncio.gather(*self._repairs)

    def _lasting(self, victim: object, fault: Fault, hold: Coroutine[None, None, None]) -> str:
        self._broken[victim] = fault.kind.partition(" ")[2]
        self._repairs.append(repair := asyncio.create_task(hold))
        repair.add_done_callback(lambda _: self._broken.pop(victim))
        return f"{f'pid {victim.pid}' if isinstance(victim, psutil.Process) else victim} for {fault.seconds:.1f} s"

    def _signal(self, fault: Fault) -> str | None:
        verb, _, name = fault.kind.partition(" ")
        if not (whole := [process for process in self._find(name) if process not in self._broken]):
            return None
        victim = _choose(whole, fault.pick)
        try:
            processes = [victim, *victim.children()] if name == "database" else [victim]
        except psutil.NoSuchProcess:
            return None
        if verb == "freeze":
            return self._lasting(victim, fault, self._freeze(processes, fault.seconds))
        if verb == "starve":
            return self._lasting(victim, fault, self._starve(victim, fault.seconds))
        _send(processes, psutil.Process.kill)
        if name == "database":
            return self._lasting(victim, fault, self._restart_database(fault.seconds))
        return f"pid {victim.pid}"

    def _find(self, name: str) -> list[psutil.Process]:
        found = []
        for pid in self._pids(name):
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                in_role = not name.endswith("worker") or name.split()[0] in process.cmdline()
                if in_role and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def _pids(self, name: str) -> list[int]:
        rig, client = self._rig, self._user.client.process
        if name == "database":
            return [rig.postgres.pid] if rig.postgres and name not in self._broken.values() else []
        if name == "client":
            return [client.pid] if client and client.returncode is None else []
        if name == "agent":
            marks = [mark for run in self._user.open_runs for mark in rig.marks(run.id)]
            began = {int(mark.words[2]) for mark in marks if mark.kind == "began"}
            return [process.pid for process in rig.processes() if process.pid in began or _is_claude(process)]
        if rig.cluster:
            return [service.process.pid for service in rig.cluster.services[name] if service.process.is_running()]
        pids = stack_status(rig.settings).pids
        if name.endswith("worker"):
            return pids["workers"]
        return [pid] if (pid := pids["server" if name == "server" else "supervisor"]) else []

    @asynccontextmanager
    async def _stopped(self, processes: Iterable[psutil.Process]) -> AsyncIterator[None]:
        """Counts the stops, so that a fault which ends does not thaw what another still holds."""
        held = Counter(processes)
        self._stops += held
        _send(held, psutil.Process.suspend)
        try:
            yield
        finally:
            self._stops -= held
            _send((process for process in held if process not in self._stops), psutil.Process.resume)

    async def _freeze(self, processes: Iterable[psutil.Process], seconds: float) -> None:
        async with self._stopped(processes):
            await asyncio.sleep(seconds)

    async def _starve(self, process: psutil.Process, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and process.is_running():
            await self._freeze([process], _STARVED_WAITS)
            await asyncio.sleep(_STARVED_RUNS)

    async def _freeze_stack(self, seconds: float) -> str:
        """As when a laptop's lid closes. No other fault begins meanwhile."""
        processes = stop_all(lambda: [*self._rig.processes(), *self._find("database")])
        await self._freeze(processes, seconds)
        return f"{len(processes)} processes, for the last {seconds:.1f} s"

    async def _cut_power(self) -> str | None:
        """PostgreSQL stands for another machine, and keeps running."""
        rig = self._rig
        assert rig.image
        if "disk" in self._broken:
            return None
        async with self._user.client.starting:
            processes = stop_all(rig.processes)
            async with self._stopped(processes):
                # Not in a thread: Ctrl-C must not find the image half exchanged.
                rig.image.cut_power(rig.processes)
            # Before the runtime is back, as the user may look at their repository first.
            self.damage += [f"after a power cut, {wrong}" for wrong in damage([rig.repo])]
        return f"{len(processes)} processes"

    async def _fill(self, seconds: float) -> None:
        """Keeps taking what others free, as a runaway program does."""
        ballast, deadline = self._rig.disk / "ballast", time.monotonic() + seconds
        try:
            while time.monotonic() < deadline:
                top_up(ballast)
                await asyncio.sleep(0.2)
        finally:
            ballast.unlink(missing_ok=True)

    async def _restart_database(self, seconds: float) -> None:
        assert self._rig.postgres
        await asyncio.sleep(seconds)
        await asyncio.to_thread(self._rig.postgres.start)

    def _cut_network(self, fault: Fault) -> str | None:
        assert self._rig.cluster
        networks = self._rig.cluster.networks
        if not (whole := [worker for worker in networks if worker not in self._broken]):
            return None
        network = networks[worker := _choose(whole, fault.pick)]

        async def cut() -> None:
            network.stall() if fault.kind == "stall network" else network.refuse()
            try:
                await asyncio.sleep(fault.seconds)
            finally:
                network.restore()

        return self._lasting(worker, fault, cut())

    async def _reset(self, pick: float) -> str | None:
        if {"server", "disk"} & set(self._broken.values()):
            return None
        runs = self._user.open_runs
        index, within = divmod(pick * len(runs), 1)  # One number picks the run and then its event.
        return await self._resetter.reset(runs[int(index)], within)


def _choose(among: Sequence[T], pick: float) -> T:
    return among[int(pick * len(among))]


def _is_claude(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.name() == "claude"
    return False


def _send(processes: Iterable[psutil.Process], signal: Callable[[psutil.Process], None]) -> None:
    """psutil refuses a pid that has been reused."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            signal(process)
