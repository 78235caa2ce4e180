"""A patient user: starts runs, waits for them and answers their questions, and tries again when a call fails."""

import asyncio
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

import psutil

from benchmarks.chaos.client import CallFailed, ClientProcess
from benchmarks.chaos.invariants import Evidence
from benchmarks.chaos.repositories import files_on, git
from benchmarks.chaos.rig import WORKLOADS, Rig
from doggedly.model.payloads.questions import Question
from doggedly.model.views.run import RunView
from doggedly.store.ledger import Ledger
from doggedly.store.runs import Store

FILES = {
    "serial": "serial.yaml",
    "parallel": "parallel.yaml",
    "script": "script.py",
    "machine": "machine.py",
    "claude": "claude.yaml",
}
ANSWER = "ANSWER-olive"
_WIND_UP_SECONDS = 60
"""For the processes of an execution that a reset has ended, whose worker may be frozen or cut off before it hears."""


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
    def __init__(self, rig: Rig, client: ClientProcess) -> None:
        self._rig, self.client = rig, client
        self.runs: list[Followed] = []
        self.refusals: Counter[str] = Counter()
        """The calls that failed, by name and error."""

    @property
    def open_runs(self) -> list[Followed]:
        return [run for run in self.runs if not run.over]

    async def run_to_end(self, workload: str) -> Followed:
        rig = self._rig
        run = Followed(await self._retry("start", str(WORKLOADS / FILES[workload]), str(rig.repo)), workload)
        self.runs.append(run)
        rig.log(f"{run.id} has begun", quiet=True)
        while not run.over:
            view = RunView.model_validate_json(await self._retry("wait", run.id))
            for question in view.questions:
                await self._answer(run, question)
            if view.ended:
                async with run.resetting:
                    run.over = await self._retry("is_closed", run.id)
            await asyncio.sleep(0 if run.over else 0.2)
        rig.log(f"{run.id} has ended: {view.status}{'' if view.verified else f', not verified ({view.reason})'}")
        deadline = time.monotonic() + _WIND_UP_SECONDS
        while (left := rig.processes(run.id)) and time.monotonic() < deadline:
            await asyncio.sleep(0.5)
        run.processes = described(left)
        return run

    async def stop_strays(self) -> None:
        """A start that failed may have left a run all the same."""
        await self._retry("stop_all_but", [run.id for run in self.runs])

    def evidence(self, run: Followed) -> Evidence:
        rig, branch = self._rig, f"doggedly/{run.id}"
        with closing(Store(rig.settings.store_url)) as store:
            return Evidence(
                view=store.view(run.id),
                tree=git(rig.repo, "rev-parse", "--verify", f"{branch}^{{tree}}").stdout.strip(),
                events=list(store.events(run.id)),
                spent=Ledger(store.db, run.id).spent(),
                marks=rig.marks(run.id),
                answered=run.answered,
                processes=run.processes,
                files=files_on(rig.repo, branch),
            )

    async def _answer(self, run: Followed, question: Question) -> None:
        """An answer that fails is not sent again, unless `wait` comes back with the same question."""
        choice = "modify" if question.choices else ANSWER
        if question.key == "crash":
            choice = "retry"
        try:
            await self.client.call("answer", run.id, choice, ANSWER, question.id)
        except CallFailed as error:
            await self._refused("answer", error)
        else:
            if question.key != "crash":
                run.answered.append(question.key)

    async def _retry(self, name: str, *args: object) -> Any:
        while True:
            try:
                return await self.client.call(name, *args)
            except CallFailed as error:
                await self._refused(name, error)

    async def _refused(self, name: str, error: CallFailed) -> None:
        self.refusals[f"{name}: {str(error).partition(':')[0]}"] += 1
        self._rig.log(f"the client's {name} failed: {' '.join(str(error).split())}", quiet=True)
        await asyncio.sleep(1)


def described(processes: list[psutil.Process]) -> list[str]:
    names = []
    for process in processes:
        with suppress(psutil.Error):
            names.append(f"{process.pid} ({' '.join(process.cmdline())[:200]})")
    return names
