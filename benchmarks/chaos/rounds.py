"""One round: each workload once undisturbed, then over and over under faults, and then the invariants."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from benchmarks.chaos.faults import Fault, Saboteur
from benchmarks.chaos.invariants import Evidence, violations
from benchmarks.chaos.rig import Rig
from benchmarks.chaos.user import User, described
from doggedly import AsyncClient
from doggedly.host.stack.connect import stop_stack

RECOVERY_SECONDS = 240
"""A run that has not ended this long after the last fault is stuck."""
_BURST, _PROGRESS_SECONDS = 4, 45
"""After so many faults, the next waits for an agent's progress. On a slow machine they would all hit one step."""
_VICTIM_SECONDS = 30
"""How long a fault waits for its victim to turn up."""


@dataclass
class Tally:
    faults: Counter[str] = field(default_factory=Counter)
    runs: list[tuple[str, Evidence]] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)
    violations: list[str] = field(default_factory=list)


async def play(rig: Rig, workloads: Sequence[str], faults: Iterable[Fault], count: int, tally: Tally) -> None:
    async with AsyncClient(on_warning=lambda text: _log(f"warning: {text}")) as client:
        user = User(rig, client)
        async with asyncio.timeout(RECOVERY_SECONDS):
            calm = await asyncio.gather(*map(user.run_to_end, workloads))
        undisturbed = {run.workload: user.evidence(run) for run in calm}
        for name, evidence in undisturbed.items():
            assert evidence.view.verified, f"{name} fails with no fault: {evidence.view.reason}"
        _log("the undisturbed runs have ended")
        await _disturb(rig, user, workloads, faults, count, tally)
        await user.stop_strays()
        for run in user.runs:
            evidence = user.evidence(run)
            tally.violations += [f"{run.id}: {wrong}" for wrong in violations(evidence, undisturbed[run.workload])]
            if not run.over:
                tally.violations.append(f"{run.id}: it has not ended")
            if run not in calm:
                tally.runs.append((run.workload, evidence))
        tally.refusals += user.refusals
    stop_stack(rig.settings)
    tally.violations += [f"no_process_left: {left} outlives the stack" for left in described(rig.processes())]


async def _disturb(
    rig: Rig, user: User, workloads: Sequence[str], faults: Iterable[Fault], count: int, tally: Tally
) -> None:
    enough = asyncio.Event()

    async def keep_running(workload: str) -> None:
        while not enough.is_set():
            run = await user.run_to_end(workload)
            _log(f"{run.id} has ended")

    runners = [asyncio.create_task(keep_running(workload)) for workload in workloads]
    saboteur = await _inject(rig, user, faults, count, tally)
    enough.set()
    await saboteur.wait_for_repairs()
    done, stuck = await asyncio.wait(runners, timeout=RECOVERY_SECONDS)
    for runner in stuck:
        runner.cancel()
    for runner in done:
        runner.result()
    if stuck:
        tally.violations.append(f"{len(stuck)} workloads are stuck {RECOVERY_SECONDS} s after the last fault")


async def _until_beyond(rig: Rig, progress: int) -> int:
    deadline = time.monotonic() + _PROGRESS_SECONDS
    while rig.progress() == progress and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    return rig.progress()


async def _inject(rig: Rig, user: User, faults: Iterable[Fault], count: int, tally: Tally) -> Saboteur:
    """A fault whose victim is not there, as an agent often is not, lies in wait while the next ones come."""
    saboteur = Saboteur(rig)
    one_at_a_time = asyncio.Lock()
    goal = tally.faults.total() + count

    async def lie_in_wait(fault: Fault) -> None:
        deadline = time.monotonic() + _VICTIM_SECONDS
        while time.monotonic() < deadline:
            async with one_at_a_time:
                if tally.faults.total() == goal:
                    return
                if user.open_runs and (hit := await saboteur.strike(fault, user.open_runs)):
                    tally.faults[fault.kind] += 1
                    _log(f"{tally.faults.total():3} {fault.kind}: {hit}")
                    return
            await asyncio.sleep(0.25)

    progress = rig.progress()
    async with asyncio.TaskGroup() as waiting:
        for number, fault in enumerate(itertools.takewhile(lambda _: tally.faults.total() < goal, faults)):
            await asyncio.sleep(fault.after)
            if number % _BURST == 0:
                progress = await _until_beyond(rig, progress)
            waiting.create_task(lie_in_wait(fault))
            await asyncio.sleep(0)
    return saboteur


def _log(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, flush=True)
