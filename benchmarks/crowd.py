"""Many runs on one worker: with agents that all sleep at once, waiting for a person, and with followed pull requests.

python benchmarks/crowd.py [SLEEPING] [WAITING] [FOLLOWED]
"""

import asyncio
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar

from home import report, shell_agent, temporary_client, warm_up, workers

from doggedly import AsyncClient, AsyncRun
from doggedly.host.settings import Settings
from doggedly.host.stack.connect import connect
from tests.support.forges.gitlab import GitLab
from tests.support.forges.http import serving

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
    report(f"{count:,} runs with sleeping agents", figure)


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
    report(f"{count:,} runs waiting for a person", figure)


async def followed(client: AsyncClient, root: Path, count: int) -> None:
    """On the tests' stand-in for GitLab, at the default time between two looks."""
    forge = GitLab(root)
    for arguments in (["remote", "add", "origin", forge.push_url], ["push", "-q", "origin", "main"]):
        await asyncio.to_thread(subprocess.run, ["git", "-C", root / "repo", *arguments], check=True)
    with serving(forge) as forge.url:
        task = {"prompt": "Do.", "strategy": "single", "agent": shell_agent("touch done")}
        task |= {"milestone_validators": [GATE], "forge": {"type": "gitlab", "url": forge.url}}
        before = sum(len(worker.children(recursive=True)) for worker in workers())

        async def until_followed(_: int) -> None:
            run = await client.start(task, repo=root / "repo")
            await run.wait()
            await run.pull_request(follow=True, env=os.environ | {forge.variable: forge.token})

        await each(until_followed, range(count))
        await asyncio.sleep(10)
        forge.answers.clear()
        samples = []
        started = time.monotonic()
        while time.monotonic() - started < 70:
            processes = sum(len(worker.children(recursive=True)) for worker in workers()) - before
            samples.append((max(0, processes), await _pending_activities()))
            await asyncio.sleep(3)
    processes, slots = map(statistics.median_low, zip(*samples, strict=True))
    unchanged = f"{forge.answers.count(('GET', 304))} of {len(forge.answers)} requests answered with 304"
    report(
        f"{len(forge.requests)} followed pull requests",
        f"{processes} processes, {slots} slots; {unchanged}",
    )


async def _pending_activities() -> int:
    temporal = await connect(Settings())
    ids = [found.id async for found in temporal.list_workflows('ExecutionStatus="Running"')]
    described = await each(lambda id: temporal.get_workflow_handle(id).describe(), ids)
    return sum(len(found.raw_description.pending_activities) for found in described)


async def measure(root: Path, *counts: int) -> None:
    async with AsyncClient() as client:
        for crowd, count in zip((sleeping, waiting, followed), counts, strict=True):
            if count:
                await crowd(client, root, count)


def main(asleep: int = 100, asking: int = 1000, pulls: int = 100) -> None:
    with temporary_client() as (client, root):
        warm_up(client, root / "repo")
        asyncio.run(measure(root, asleep, asking, pulls))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
