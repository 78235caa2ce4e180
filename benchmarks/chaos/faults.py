"""The faults, and the seeded order in which they come."""

import asyncio
import errno
import json
import random
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

import psutil

from benchmarks.chaos.rig import Rig
from benchmarks.chaos.user import Followed
from doggedly.host.stack.connect import stack_status
from doggedly.workflows.runtime.activities import HEARTBEAT_TIMEOUT

VICTIMS = ("workflow worker", "activity worker", "server", "supervisor", "agent", "database")
_BEYOND_THE_HEARTBEAT = 0.25
"""The share of freezes and outages that last longer than the heartbeat timeout."""

Repair = Callable[[], Awaitable[object]]


@dataclass(frozen=True)
class Fault:
    kind: str
    after: float
    """Seconds since the fault before it."""
    seconds: float
    """Until a frozen process thaws, the database is started again or the disk is freed."""
    pick: float
    """Chooses among the agents, or the runs and their events."""


def kinds(rig: Rig) -> list[str]:
    victims = [victim for victim in VICTIMS if victim != "database" or rig.postgres]
    hits = [f"{verb} {victim}" for victim in victims for verb in ("kill", "freeze")]
    others = ["reset run", "reset run", "fill disk", "fill disk"] if rig.disk else ["reset run", "reset run"]
    return [*hits, *others]


def schedule(chance: random.Random, kinds: list[str], gap: float) -> Iterator[Fault]:
    """Deals the kinds like a deck of cards, so that a short round has as many different ones as it can."""
    heartbeat = HEARTBEAT_TIMEOUT.total_seconds()
    while True:
        for kind in chance.sample(kinds, len(kinds)):
            long = chance.random() < _BEYOND_THE_HEARTBEAT
            seconds = chance.uniform(heartbeat + 1, heartbeat + 5) if long else chance.uniform(0.5, 4)
            yield Fault(kind, chance.expovariate(1 / gap), seconds, chance.random())


class Saboteur:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._broken: set[str] = set()
        self._repairs: list[asyncio.Task[None]] = []

    async def strike(self, fault: Fault, runs: list[Followed]) -> str | None:
        """Says what was hit, or None if there is no such victim just now. What lasts is repaired in the background."""
        verb, _, victim = fault.kind.partition(" ")
        if victim in self._broken:
            return None
        if verb == "reset":
            index, within = divmod(fault.pick * len(runs), 1)  # One number picks the run and then its event.
            return await self._reset(runs[int(index)], within)
        if verb == "fill":
            return self._lasting(victim, fault.seconds, self._fill())
        if not (processes := self._find(victim, runs, fault.pick)):
            return None
        if not _send(processes, signal.SIGKILL if verb == "kill" else signal.SIGSTOP):
            return None
        if verb == "freeze":
            return self._lasting(victim, fault.seconds, lambda: asyncio.to_thread(_send, processes, signal.SIGCONT))
        if victim == "database":
            assert self._rig.postgres
            start = self._rig.postgres.start
            return self._lasting(victim, fault.seconds, lambda: asyncio.to_thread(start))
        return f"pid {processes[0].pid}"

    async def wait_for_repairs(self) -> None:
        await asyncio.gather(*self._repairs)

    def _lasting(self, victim: str, seconds: float, repair: Repair) -> str:
        async def later() -> None:
            try:
                await asyncio.sleep(seconds)
            finally:
                await repair()
                self._broken.remove(victim)

        self._broken.add(victim)
        self._repairs.append(asyncio.create_task(later()))
        return f"for {seconds:.1f} s"

    def _find(self, victim: str, runs: list[Followed], pick: float) -> list[psutil.Process]:
        rig = self._rig
        pids = stack_status(self._rig.settings).pids
        with suppress(psutil.Error):
            if victim == "database":
                assert rig.postgres
                postmaster = psutil.Process(rig.postgres.pid)
                return [postmaster, *postmaster.children()]
            if victim == "agent":
                began = {int(mark.words[2]) for run in runs for mark in rig.marks(run.id) if mark.kind == "began"}
                agents = rig.processes(among=began)
                return [agents[int(pick * len(agents))]] if agents else []
            if victim.endswith("worker"):
                return [
                    worker for worker in map(psutil.Process, pids["workers"]) if victim.split()[0] in worker.cmdline()
                ]
            pid = pids["server" if victim == "server" else "supervisor"]
            return [psutil.Process(pid)] if pid else []
        return []

    def _fill(self) -> Repair:
        """Fills the disk, and keeps taking what others free, as a runaway program does."""
        assert self._rig.disk
        ballast = self._rig.disk / "ballast"

        async def keep_full() -> None:
            while True:
                await asyncio.sleep(0.2)
                top_up(ballast)

        async def free() -> None:
            filling.cancel()
            ballast.unlink()

        top_up(ballast)
        filling = asyncio.create_task(keep_full())
        return free

    async def _reset(self, run: Followed, pick: float) -> str | None:
        """Resets the run to any workflow task of its history, as an operator can in the Web UI."""
        async with run.resetting:
            history = None if run.over else await self._temporal("show", run.id, "--output", "json")
            events = json.loads(history)["events"] if history else []
            points = [event["eventId"] for event in events if event["eventType"].endswith("WORKFLOW_TASK_COMPLETED")]
            if not points:
                return None
            point = points[int(pick * len(points))]
            done = await self._temporal("reset", run.id, "--event-id", point, "--reason", "chaos")
            return None if done is None else f"{run.id} to event {point} of {len(events)}"

    async def _temporal(self, verb: str, run: str, *args: str) -> bytes | None:
        if self._broken & {"server", "disk"} or not (address := stack_status(self._rig.settings).address):
            return None
        command = ["temporal", "workflow", verb, "--workflow-id", run, *args, "--address", address]
        process = await asyncio.create_subprocess_exec(*command, stdout=PIPE, stderr=DEVNULL)
        output, _ = await process.communicate()
        return None if process.returncode else output


def _send(processes: list[psutil.Process], number: signal.Signals) -> bool:
    """Sends a signal, and says if any process got it. psutil refuses a pid that has been reused."""
    hit = False
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
            hit = True
    return hit


def top_up(ballast: Path) -> None:
    assert ballast.parent.is_mount(), "only the harness's own disk may be filled"
    try:
        with ballast.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
