"""A patient user: starts runs, waits for them and answers their questions, and tries again when a call fails."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import TypeVar

import psutil

from benchmarks.chaos.invariants import Evidence
from benchmarks.chaos.rig import WORKLOADS, Rig
from doggedly import AsyncClient, load
from doggedly.client.async_client import AsyncRun
from doggedly.client.temporal import Server
from doggedly.model.payloads.questions import Question
from doggedly.store.ledger import Ledger
from doggedly.store.runs import Store

T = TypeVar("T")

FILES = {"serial": "serial.yaml", "parallel": "parallel.yaml", "script": "script.py", "machine": "machine.py"}
ANSWER = "ANSWER-olive"
_WIND_UP_SECONDS = 20
"""For the processes of an execution that a reset has ended, which hear of that with their next heartbeat."""


@dataclass
class Followed:
    id: str
    workload: str
    answered: list[str] = field(default_factory=list)
    over: bool = False
    processes: list[str] = field(default_factory=list)
    resetting: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Keeps a reset from opening a run again just as it is found to be over."""


class User:
    def __init__(self, rig: Rig, client: AsyncClient) -> None:
        self._rig, self._client = rig, client
        self._tasks = {name: load(WORKLOADS / file) for name, file in FILES.items()}
        self.runs: list[Followed] = []
        self.refusals: Counter[str] = Counter()
        """The calls that failed, by name and error."""

    @property
    def open_runs(self) -> list[Followed]:
        return [run for run in self.runs if not run.over]

    async def run_to_end(self, workload: str) -> Followed:
        env = os.environ | {"CHAOS_SHELL": "the user's shell"}
        task, repo = self._tasks[workload], self._rig.repo
        handle = await self._retry("start", lambda: self._client.start(task, repo=repo, env=env))
        self.runs.append(run := Followed(handle.id, workload))
        while not run.over:
            view = await self._retry("wait", handle.wait)
            for question in view.questions:
                await self._answer(handle, run, question)
            if view.ended:
                async with run.resetting:
                    run.over = await self._retry("describe", lambda: self._is_closed(handle))
                await asyncio.sleep(0 if run.over else 0.5)
        deadline = time.monotonic() + _WIND_UP_SECONDS
        while (left := self._rig.processes(run.id)) and time.monotonic() < deadline:
            await asyncio.sleep(0.5)
        run.processes = described(left)
        return run

    async def stop_strays(self) -> None:
        """A start that failed may have left a run all the same."""
        for summary in await self._client.list():
            if not summary.ended and all(run.id != summary.id for run in self.runs):
                await (await self._client.get(summary.id)).stop(timeout=120)

    def evidence(self, run: Followed) -> Evidence:
        rig = self._rig
        with closing(Store(rig.settings.store_url)) as store:
            return Evidence(
                view=store.view(run.id),
                tree=rig.git("rev-parse", "--verify", f"doggedly/{run.id}^{{tree}}"),
                events=list(store.events(run.id)),
                spent=Ledger(store.db, run.id).spent(),
                marks=rig.marks(run.id),
                answered=run.answered,
                processes=run.processes,
            )

    async def _is_closed(self, handle: AsyncRun) -> bool:
        server = await Server.reach(self._rig.settings, start=True)
        return (await server.describe(handle.id)).end is not None and (await handle.view()).ended

    async def _answer(self, handle: AsyncRun, run: Followed, question: Question) -> None:
        """An answer that fails is not sent again, unless `wait` comes back with the same question."""
        choice = "modify" if question.choices else ANSWER
        if question.key == "crash":
            choice = "retry"
        try:
            await handle.answer(choice, ANSWER, question=question.id)
        except Exception as error:
            self.refusals[f"answer: {type(error).__name__}"] += 1
            await asyncio.sleep(0.5)
        else:
            if question.key != "crash":
                run.answered.append(question.key)

    async def _retry(self, name: str, call: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await call()
            except Exception as error:
                self.refusals[f"{name}: {type(error).__name__}"] += 1
                await asyncio.sleep(1)


def described(processes: list[psutil.Process]) -> list[str]:
    names = []
    for process in processes:
        with suppress(psutil.Error):
            names.append(f"{process.pid} ({' '.join(process.cmdline())})")
    return names
