"""Many runs on one worker: some with agents that all sleep at once, and more that wait for a person.

python benchmarks/crowd.py [SLEEPING] [WAITING]
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar

from home import report, shell_agent, temporary_client, warm_up, workers

from doggedly import AsyncClient, AsyncRun
from doggedly.host.settings import Settings
from doggedly.host.stack.connect import connect

T = TypeVar("T")
R = TypeVar("R")

HOLD_SECONDS = 30
"""All agents are alive together for this long, which is over twice the heartbeat timeout."""
GATE = {"id": "gate", "config": {"command": "test -f done"}, "on_fail": "pause_for_hitl"}


async def each(work: Callable[[T], Awaitable[R]], items: Iterable[T], at_once: int = 8) -> list[R]:
    slots = asyncio.Semaphore(at_once)

    async def one(item: T) -> R:
        async with slots:
            return await work(item)

    return await asyncio.gather(*map(one, items))


async def sleeping(client: AsyncClient, root: Path, count: int) -> None:
    (marks := root / "marks").mkdir()
    script = f"touch {marks}/$DOGGEDLY_RUN_ID; until [ -e {root}/go ]; do sleep 2; done; touch done"
    task = {"prompt": "Sleep.", "strategy": "single", "agent": shell_agent(script), "milestone_validators": [GATE]}
    started = time.monotonic()
    runs = await each(lambda _: client.start(task, repo=root / "repo"), range(count))
    while len(list(marks.iterdir())) < count:
        await asyncio.sleep(0.5)
    await asyncio.sleep(HOLD_SECONDS)
    (root / "go").touch()
    verified = sum(view.verified for view in await each(AsyncRun.wait, runs))
    # A session whose heartbeat is missed is started again.
    restarts = len([event for run in runs async for event in run.events(types=["session.started"])]) - count
    figure = f"{verified} verified, {restarts} heartbeats missed, {time.monotonic() - started:.0f} s"
    report(f"{count:,} runs with sleeping agents", figure, "all, none missed")


async def waiting(client: AsyncClient, root: Path, count: int) -> None:
    task = {"prompt": "Ask.", "strategy": "single", "agent": shell_agent("true"), "milestone_validators": [GATE]}
    before = sum(len(worker.children(recursive=True)) for worker in workers())

    async def until_it_waits(_: int) -> AsyncRun:
        run = await client.start(task, repo=root / "repo")
        assert (await run.wait()).status == "waiting"
        return run

    async def approve(run: AsyncRun) -> bool:
        await run.answer("approve")
        return (await run.wait()).status == "succeeded"

    runs = await each(until_it_waits, range(count))
    processes = sum(len(worker.children(recursive=True)) for worker in workers()) - before
    size = sum(worker.memory_info().rss for worker in workers()) / 2**20
    slots = await _pending_activities()
    finished = sum(await each(approve, runs))
    figure = f"{processes} processes, {slots} slots, workers {size:.0f} MB; {finished:,} finish once answered"
    report(f"{count:,} runs waiting for a person", figure, "none held; all")


async def _pending_activities() -> int:
    temporal = await connect(Settings())
    ids = [found.id async for found in temporal.list_workflows('ExecutionStatus="Running"')]
    described = await each(lambda id: temporal.get_workflow_handle(id).describe(), ids)
    return sum(len(found.raw_description.pending_activities) for found in described)


async def both(root: Path, asleep: int, asking: int) -> None:
    async with AsyncClient() as client:
        await sleeping(client, root, asleep)
        await waiting(client, root, asking)


def main(asleep: int = 100, asking: int = 1000) -> None:
    with temporary_client() as (client, root):
        warm_up(client, root / "repo")
        asyncio.run(both(root, asleep, asking))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
