"""Continues or updates an ended run, as a new execution with the same id, branch and record."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from doggedly.client import control, waiting
from doggedly.client.reader import RunReader
from doggedly.core.forks.follow_ups import continued, updated
from doggedly.core.tasks.parse import parse_task, task_data
from doggedly.core.text import storable
from doggedly.model.errors import InputError
from doggedly.model.payloads.run import RunOptions, RunState
from doggedly.model.task.spec import Task
from doggedly.model.views.run import RunView
from doggedly.workspace.hub import Hub
from doggedly.workspace.user_repo import follow_ups


class Pushed(NamedTuple):
    """The tip of the pull request's branch, which a person has moved. The user's repository has it."""

    commit: str
    has_all: bool
    """Whether all the run's work had been pushed before. The person may then have rewritten it."""


class FollowUps:
    def __init__(
        self,
        reader: RunReader,
        run: str,
        options: RunOptions,
        env: Mapping[str, str],
        feedback: Sequence[str] = (),
        pushed: Pushed | None = None,
    ) -> None:
        self._reader, self._run, self._options, self._env = reader, run, options, env
        self._feedback, self._pushed = feedback, pushed

    async def carry_on(self, prompt: str) -> None:
        if not (prompt := storable(prompt).strip()):
            raise InputError("the prompt is empty. Say what more is to be done.")
        view, task, saved, start = await self._ended_run()
        task, state = continued(task, saved, name=view.name, start=start, prompt=prompt, feedback=self._feedback)
        await self._start(view, task, state)

    async def update(self, onto: str | None) -> bool:
        """False if the branch has its base's commits already, and has passed its gates with them."""
        view, task, saved, start = await self._ended_run()
        origin = (await asyncio.to_thread(self._reader.with_commits, view)).origin
        assert origin
        found = await asyncio.to_thread(follow_ups.take_base, origin, view.id, start, onto, self._git_env)
        if view.status == "succeeded" and start == view.commit and found.originals == start:
            return False
        await self._start(view, task, updated(saved, name=view.name, start=start, onto=found, feedback=self._feedback))
        return True

    @property
    def _git_env(self) -> dict[str, str]:
        return {**os.environ, **self._env}

    async def _ended_run(self) -> tuple[RunView, Task, RunState, str]:
        reader, run = self._reader, self._run
        [view] = await waiting.reconcile_views(reader, [await asyncio.to_thread(reader.view, run)])
        if not view.ended:
            raise InputError(f"run {run} is still {view.status}. Wait for it, or tell its agents: doggedly steer {run}")
        return await asyncio.to_thread(self._read, reader.follow_move(view))

    def _read(self, view: RunView) -> tuple[RunView, Task, RunState, str]:
        store, run, env = self._reader.store, self._run, self._git_env
        saved = store.saved(run)
        if not (saved and view.origin and view.commit and (view.status == "succeeded" or saved.follow_up)):
            raise InputError(f"run {run} has not finished its first request. To carry on: doggedly resume {run}")
        saved.origin = view.origin.model_copy(update={"notices": []})
        origin = self._reader.with_commits(view).origin
        assert origin
        start = follow_ups.take_tip(origin, run, view.commit, env)
        if pushed := self._pushed:
            follow_ups.take_commit(origin, hub := Hub(origin, run, env), pushed.commit, env)
            replaces = pushed.has_all and start == view.commit
            start = pushed.commit if replaces else follow_ups.joined(hub, start, pushed.commit, "the pull request")
        return view, parse_task(store.definition(run)[0]), saved, start

    async def _start(self, view: RunView, task: Task, state: RunState) -> None:
        options = self._options.model_copy(update={"saved": state, "mock": view.mock})
        if not await control.start_again(self._reader, view, self._env, lambda _: (task_data(task), options)):
            raise InputError(
                f"someone else has just started more work in run {view.id}. Try again once that has ended."
            )
