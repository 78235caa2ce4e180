"""One round: each workload once undisturbed, then over and over under faults, and then the invariants."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from benchmarks.chaos.client import ClientProcess
from benchmarks.chaos.faults import Fault
from benchmarks.chaos.invariants import Evidence, violations
from benchmarks.chaos.repositories import damage
from benchmarks.chaos.rig import Rig
from benchmarks.chaos.saboteur import Saboteur
from benchmarks.chaos.user import Followed, User, described

RECOVERY_SECONDS = 240
"""A run that has not ended this long after the last fault is stuck."""
_BURST, _PROGRESS_SECONDS = 8, 45
"""After so many faults, the next waits for an agent's progress. On a slow machine they would all hit one step."""
_VICTIM_SECONDS = 30
"""How long a fault waits for its victim to turn up."""


@dataclass(frozen=True)
class Plan:
    workloads: Sequence[str]
    faults: Iterator[Fault]
    count: int
    deadline: float
    """On the monotonic clock. No fault begins after it."""


@dataclass
class Tally:
    faults: Counter[str] = field(default_factory=Counter)
    runs: list[tuple[str, Evidence]] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)
    violations: list[str] = field(default_factory=list)


class Round:
    def __init__(self, rig: Rig, plan: Plan, tally: Tally) -> None:
        self._rig, self._plan, self._tally = rig, plan, tally
        self._user = User(rig, ClientProcess(rig.root / "client.log"))
        self._saboteur = Saboteur(rig, self._user)
        self._goal = tally.faults.total() + plan.count
        self._one_at_a_time = asyncio.Lock()
        self._last_fault = self._last_progress = time.monotonic()

    async def play(self) -> None:
        rig, user = self._rig, self._user
        try:
            if (undisturbed := await self._run_undisturbed()) is None:
                return
            await self._disturb()
        finally:
            await user.client.close()
            self._tally.refusals += user.refusals
        for run in user.runs:
            self._judge(run, undisturbed[run.workload])
        rig.stop_stack()
        await asyncio.to_thread(self._let_processes_end)
        self._report([f"no_process_left: {left} outlives the stack" for left in described(rig.processes())])
        self._report(list(damage([rig.repo, *rig.hubs])) if rig.hubs else ["there is no hub to check"])

    async def _run_undisturbed(self) -> dict[str, Evidence] | None:
        try:
            async with asyncio.timeout(RECOVERY_SECONDS):
                runs = await asyncio.gather(*map(self._user.run_to_end, self._plan.workloads))
        except TimeoutError:
            self._report([f"with no fault, the workloads have not ended after {RECOVERY_SECONDS} s"])
            return None
        undisturbed = {run.workload: self._user.evidence(run) for run in runs}
        wrong = [f"with no fault, {name} {why}" for name, run in undisturbed.items() if (why := _unfit(run))]
        self._report(wrong)
        self._rig.log("the undisturbed runs have ended")
        return None if wrong else undisturbed

    async def _disturb(self) -> None:
        enough = asyncio.Event()

        async def keep_running(workload: str) -> None:
            while not enough.is_set():
                await self._user.run_to_end(workload)

        runners = [asyncio.create_task(keep_running(workload)) for workload in self._plan.workloads]
        await self._inject()
        enough.set()
        await self._saboteur.wait_for_repairs()
        self._report(self._saboteur.damage)
        # With a damaged repository the verdict is known, and the runs may never end.
        patience = 30 if self._saboteur.damage else RECOVERY_SECONDS
        done, stuck = await asyncio.wait(runners, timeout=patience)
        for runner in stuck:
            runner.cancel()
        for runner in done:
            runner.result()
        if stuck:
            self._report([f"{len(stuck)} workloads are stuck {patience} s after the last fault"])
        else:
            try:
                await asyncio.wait_for(self._user.stop_strays(), RECOVERY_SECONDS)
            except TimeoutError:
                self._report(["a run whose start failed cannot be stopped"])

    def _is_over(self) -> bool:
        now = time.monotonic()
        stalled = now - min(self._last_fault, self._last_progress) > RECOVERY_SECONDS
        done = self._tally.faults.total() >= self._goal or now > self._plan.deadline
        return done or stalled or bool(self._saboteur.damage)

    async def _inject(self) -> None:
        """A fault whose victim is not there, as an agent often is not, waits while the next ones come."""
        self._last_fault = self._last_progress = time.monotonic()
        async with asyncio.TaskGroup() as waiting:
            while not self._is_over():
                progress = self._rig.progress()
                for _ in range(_BURST):
                    fault = next(self._plan.faults)
                    await asyncio.sleep(0 if self._is_over() else fault.after)
                    async with self._one_at_a_time:  # Or faults would pile up behind a slow one.
                        waiting.create_task(self._strike_when_possible(fault))
                await self._until_beyond(progress)
        if missing := self._goal - self._tally.faults.total():
            self._rig.log(f"the round ends {missing} faults early")

    async def _strike_when_possible(self, fault: Fault) -> None:
        deadline = time.monotonic() + _VICTIM_SECONDS
        while time.monotonic() < deadline:
            async with self._one_at_a_time:
                if self._is_over():
                    return
                if self._user.open_runs and (hit := await self._saboteur.strike(fault)):
                    self._last_fault = time.monotonic()
                    self._tally.faults[fault.kind] += 1
                    self._rig.log(f"{self._tally.faults.total():3} {fault.kind}: {hit}")
                    return
            await asyncio.sleep(0.5)

    async def _until_beyond(self, progress: int) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PROGRESS_SECONDS):
                while self._rig.progress() == progress and not self._is_over():
                    await asyncio.sleep(0.2)
                if self._rig.progress() != progress:
                    self._last_progress = time.monotonic()

    def _judge(self, run: Followed, undisturbed: Evidence) -> None:
        try:
            evidence = self._user.evidence(run)
        except Exception as error:
            self._report([f"{run.id}: the store cannot give its record: {error!r}"])
            return
        wrong = violations(evidence, undisturbed) if run.over else [f"it has not ended: {evidence.view.reason}"]
        self._report([f"{run.id}: {each}" for each in wrong])
        if wrong:  # A PostgreSQL store is gone after the round.
            events = "".join(f"{event.model_dump_json()}\n" for event in evidence.events)
            (self._rig.root / f"{run.id}.jsonl").write_text(events)
        if run.id != undisturbed.view.id:
            self._tally.runs.append((run.workload, evidence))

    def _let_processes_end(self) -> None:
        """A worker's reaper goes a moment after the worker."""
        deadline = time.monotonic() + 10
        while self._rig.processes() and time.monotonic() < deadline:
            time.sleep(0.2)

    def _report(self, found: list[str]) -> None:
        self._tally.violations += found
        for wrong in found:
            self._rig.log(f"violation: {wrong}", quiet=True)


def _unfit(run: Evidence) -> str | None:
    """Why other runs cannot be held against this one."""
    if not run.view.verified:
        return f"is not verified: {run.view.reason}"
    if not (run.files and all(run.files.values())):
        return f"delivers {run.files}"
    if not run.marked("began"):
        return "leaves no account: witness.sh reads the run's id from the path of its lane"
    return None
