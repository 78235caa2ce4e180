"""The client, for asyncio."""

import asyncio
import builtins
import getpass
import os
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from doggedly.client import arguments, cleaning, control, forks, waiting
from doggedly.client.api.automation import AsyncAutomation
from doggedly.client.api.branch import AsyncBranch, options_and_env
from doggedly.client.arguments import Answers, Limits, only_for_people
from doggedly.client.errors import Unknown
from doggedly.client.inbox import InboxItem, inbox
from doggedly.client.reader import RunReader
from doggedly.client.start import start_run
from doggedly.core.tasks.parse import task_data
from doggedly.loading.repo import repo_folder
from doggedly.model.events import Event
from doggedly.model.payloads.forks import Point
from doggedly.model.payloads.questions import Answer
from doggedly.model.payloads.signals import TRIGGER, Order, OrderKind
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.limits import Total
from doggedly.model.task.spec import Task
from doggedly.model.views.changes import ChangedFile
from doggedly.model.views.comparison import Comparison
from doggedly.model.views.run import RunSummary, RunView
from doggedly.model.views.timeline import Scope, Timeline
from doggedly.views.projections.edits import Edit


class AsyncClient(AsyncAutomation):
    """Starts and finds the runs of one Doggedly home. Runs outlive the client."""

    def __init__(self, home: str | Path | None = None, *, on_warning: Callable[[str], None] | None = None) -> None:
        """`home` defaults to DOGGEDLY_HOME. `on_warning` defaults to `warnings.warn`."""
        self._reader = RunReader(home, on_warning)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._reader.store.close()

    async def start(
        self,
        task: Task | Mapping[str, Any],
        *,
        repo: str | Path | None = None,
        dirty: bool = False,
        unattended: bool = False,
        attended: bool = False,
        yolo: bool = False,
        mock: bool = False,
        answers: Answers | None = None,
        env: Mapping[str, str] | None = None,
        issue: int | str | None = None,
        pull_request: bool = False,
    ) -> "AsyncRun":
        """Returns once the base commit is pinned, or the run has ended. If cancelled before, it cancels the run.

        `repo` overrides `workspace.repo`, and both the current folder. Agents and checks get `env`, by default this
        process's variables. `issue` is added to the prompt. `pull_request` opens one at the end, and follows it.
        """
        task, env = arguments.task_in(task, repo), os.environ if env is None else env
        options = arguments.run_options(
            answers, dirty=dirty, unattended=unattended, attended=attended, yolo=yolo, mock=mock
        )
        if issue is None and not pull_request:
            return AsyncRun(self._reader, await start_run(self._reader, task, task_data(task), options, env))
        from doggedly.client.automation import start_for_forge

        only_for_people(self._reader, "start work on a forge")
        return AsyncRun(self._reader, await start_for_forge(self._reader, task, options, env, issue, pull_request))

    async def get(self, run: str) -> "AsyncRun":
        """The run with this id, or unique prefix of an id."""
        return AsyncRun(self._reader, await asyncio.to_thread(self._reader.store.find, run.strip()))

    async def list(self, limit: int | None = None, *, reconcile: bool = False) -> builtins.list[RunSummary]:
        """Newest first. For `reconcile`, see `AsyncRun.view`."""
        store = self._reader.store
        views = await asyncio.to_thread(lambda: [store.view(run) for run in store.ids(limit)])
        if reconcile:
            views = await waiting.reconcile_views(self._reader, views)
        return [RunSummary(**{name: getattr(view, name) for name in RunSummary.model_fields}) for view in views]

    async def inbox(self, *, reconcile: bool = False) -> builtins.list[InboxItem]:
        """The open questions and the paused runs, oldest first. For `reconcile`, see `AsyncRun.view`."""
        store = self._reader.store
        views = await asyncio.to_thread(lambda: [store.view(run) for run in store.open_ids()])
        views = [view for view in views if view.questions or view.status == "paused"]
        return await asyncio.to_thread(
            inbox, store, await waiting.reconcile_views(self._reader, views) if reconcile else views
        )


class AsyncRun(AsyncBranch):
    """A handle on one run. `AsyncClient.start` and `AsyncClient.get` make them."""

    def __init__(self, reader: RunReader, id: str) -> None:
        self._reader, self.id = reader, id

    def __repr__(self) -> str:
        return f"AsyncRun({self.id!r})"

    async def view(self, *, reconcile: bool = False) -> RunView:
        """The run as the store has it. `reconcile` first asks Temporal, if it is up, whether an open run still is."""
        view = await asyncio.to_thread(self._reader.view, self.id)
        return (await waiting.reconcile_views(self._reader, [view]))[0] if reconcile else view

    async def course(self) -> Timeline:
        """The run's timeline: its sessions with their tokens and cost, its visits, checks, spend and metrics."""
        return await asyncio.to_thread(self._reader.store.timeline, self.id)

    async def latest(self, count: int, scope: Scope | None = None) -> list[Event]:
        """The newest events, or those of a part of the run, oldest first. Usage is left out."""
        return await asyncio.to_thread(self._reader.store.within, self.id, scope or Scope(), count, newest=True)

    async def task(self) -> Any:
        """What the run was started with, as plain JSON."""
        return (await asyncio.to_thread(self._reader.store.definition, self.id))[0]

    async def events(
        self, after: int = 0, *, follow: bool = False, types: Collection[str] | None = None
    ) -> AsyncIterator[Event]:
        """The events beyond the cursor `after`. With `follow`, also those to come, until the run has ended."""
        view = None
        while True:
            if follow:
                view = await asyncio.to_thread(self._reader.view, self.id, view)
            while page := await asyncio.to_thread(self._reader.page, self.id, after, types):
                after = page[-1].cursor
                for event in page:
                    yield event
            if view is None or view.ended:
                return
            await asyncio.sleep(waiting.POLL_SECONDS)

    async def wait(
        self,
        timeout: float | None = None,
        *,
        on_change: waiting.OnChange | None = None,
        until: waiting.Until | None = None,
    ) -> RunView:
        """Returns when the run has ended or can go no further without a person, with its work delivered.

        Raises `TimeoutError` after `timeout` seconds, and the run goes on. `on_change` is given each new view.
        It also returns with a view of which `until` is true, such as one with a question while other work goes on.
        """
        return await waiting.Waiter(self._reader, self.id, on_change, until).wait(timeout)

    async def answer(
        self,
        choice: str,
        text: str | None = None,
        *,
        question: str | None = None,
        by: str | None = None,
        via: str = "python",
        env: Mapping[str, str] | None = None,
    ) -> Answer:
        """Sends an answer, which the server keeps until a worker takes it. The first valid one wins.

        Raises `TooLate` if it is known within three seconds that this one did not. A secret goes to an owner-only file.
        At a question about a key or an account, `env` replaces the run's variables.
        """
        self._only_for_people("answer a question")
        typed = arguments.typed_answer(choice, text, question, _name(by), via)
        return await control.answer(self._reader, self.id, typed, env)

    async def steer(self, text: str, *, session: str | None = None, by: str | None = None) -> bool:
        """Tells the running sessions, or one of them, and those to come.

        Like the other orders, it returns False if no worker has taken it yet. The server keeps it until one does.
        """
        self._only_for_people("steer a run")
        text = arguments.steering(text)
        view = await self.view()
        session = None if session is None else arguments.session(view, session)
        return await control.send_order(self._reader, view, "steer", Order(text=text, session=session, by=_name(by)))

    async def trigger(self, text: str = "", *, by: str | None = None) -> bool:
        """Fires the run's monitor."""
        return await self.send(TRIGGER, text, by=by)

    async def send(self, name: str, text: str = "", *, by: str | None = None) -> bool:
        """Leaves a message for the strategy that will `receive` it."""
        self._only_for_people("send a run a message")
        return await control.send(self._reader, await self.view(), name, text, _name(by))

    async def pause(self, *, by: str | None = None) -> bool:
        """Sets the running sessions aside and lets checks finish. `wait` returns once the run is paused."""
        self._only_for_people("pause a run")
        return await control.send_order(self._reader, await self.view(), "pause", Order(by=_name(by)))

    async def resume(
        self,
        *,
        limits: Limits | None = None,
        answers: Answers | None = None,
        unattended: bool = False,
        attended: bool = False,
        yolo: bool = False,
        env: Mapping[str, str] | None = None,
        by: str | None = None,
        task: Task | None = None,
    ) -> None:
        """Lifts a pause, or starts a stopped or failed run again from its saved state.

        `limits` has any of `usd`, `tokens`, `hours` and `sessions`. From now on agents and checks get `env`, by default
        this process's variables. `unattended` and `yolo` are not inherited, and are only for a run that has ended.
        So is `task`, which is the run's own task with a script's corrected source.
        """
        self._only_for_people("resume a run")
        options, env = options_and_env(
            limits=limits, answers=answers, unattended=unattended, attended=attended, yolo=yolo, env=env
        )
        data = None if task is None else task_data(task)
        await control.resume(self._reader, self.id, options, _name(by), env, data)

    async def stop_session(self, session: str | None = None, *, by: str | None = None) -> bool:
        """Commits a running session's work and ends its attempt. The id is needed if several are running."""
        self._only_for_people("stop a session")
        return await self._order_session("stop_session", session, by)

    async def restart_session(self, session: str | None = None, *, by: str | None = None) -> bool:
        """Has a fresh conversation take over a running session's files. The id is needed if several are running."""
        self._only_for_people("restart a session")
        return await self._order_session("restart_session", session, by)

    async def _order_session(self, kind: OrderKind, session: str | None, by: str | None) -> bool:
        view = await self.view()
        order = Order(session=arguments.session(view, session), by=_name(by))
        return await control.send_order(self._reader, view, kind, order)

    async def stop(self, timeout: float | None = None) -> RunView:
        """Cancels the run and waits for its end. Accepted work stays on its branch."""
        self._only_for_people("stop a run")
        view = await self.view()
        if not view.ended:
            server = await waiting.reach(self._reader)
            try:
                with suppress(Unknown):
                    await server.cancel(self.id)
                await waiting.reconcile(self._reader, server, self.id)
            except Unknown:
                reason = "Temporal had no record of it"
                await asyncio.to_thread(self._reader.record_end, view, view.execution, "stopped", reason)
        async with asyncio.timeout(timeout):
            while not (view := await self.wait()).ended:
                await asyncio.sleep(waiting.POLL_SECONDS)
        return view

    async def check(self, validator: str, *, env: Mapping[str, str] | None = None) -> Verdict:
        """Runs one of the run's validators on its accepted work, in a clean checkout. The verdict decides nothing.

        The validator gets `env`, by default this process's variables.
        """
        self._only_for_people("run a validator on demand")
        return await control.check(self._reader, self.id, validator, os.environ if env is None else env)

    async def points(self) -> list[Point]:
        """Where a fork can start: the base, and each acceptance."""
        return await asyncio.to_thread(forks.points_of, self._reader, self.id)

    async def fork(
        self,
        at: str | int | None = None,
        mutation: forks.Mutation = None,
        *,
        mock: bool = False,
        answers: Answers | None = None,
        unattended: bool = False,
        attended: bool = False,
        yolo: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> "AsyncRun":
        """Starts a new run from an accepted point, by default the head. The options are those of `AsyncClient.start`.

        `at` is a session's id or number, a goal's id, a commit or "base". `mutation` is a JSON merge patch on the task,
        a whole strategy block, or a `Task` in its place.
        """
        self._only_for_people("fork a run")
        task, state, was_mock = await asyncio.to_thread(forks.fork, self._reader, self.id, at, mutation)
        options = arguments.run_options(
            answers, saved=state, unattended=unattended, attended=attended, yolo=yolo, mock=mock or was_mock
        )
        return AsyncRun(self._reader, await start_run(self._reader, task, task_data(task), options, env))

    async def merge(
        self,
        other: "AsyncRun | str",
        *,
        limits: Limits | None = None,
        answers: Answers | None = None,
        unattended: bool = False,
        attended: bool = False,
        yolo: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> "AsyncRun":
        """Starts a new run that joins the code, goals and notes of the two, and does what neither has finished."""
        self._only_for_people("merge runs")
        theirs = await self._id_of(other)
        budget = arguments.limits(limits)
        task, state, mock = await asyncio.to_thread(forks.merge, self._reader, self.id, theirs, budget)
        options = arguments.run_options(
            answers, saved=state, unattended=unattended, attended=attended, yolo=yolo, mock=mock
        )
        return AsyncRun(self._reader, await start_run(self._reader, task, task_data(task), options, env))

    async def compare(self, other: "AsyncRun | str", *, patch: bool = False) -> Comparison:
        """The two runs side by side, and how the other's accepted work differs from this one's."""
        return await asyncio.to_thread(forks.compare, self._reader, self.id, await self._id_of(other), patch)

    async def _id_of(self, run: "AsyncRun | str") -> str:
        return await asyncio.to_thread(self._reader.store.find, run.strip()) if isinstance(run, str) else run.id

    async def diff(
        self, goal: str | None = None, *, stat: bool = False, session: str | None = None, limit: int | None = None
    ) -> str:
        """The accepted work as a patch. With `goal` or `session`, that attempt's or call's, accepted or not.

        Past `limit` bytes it is cut, and a last line says so.
        """
        return await asyncio.to_thread(self._reader.diff, self.id, goal, stat, session, limit)

    async def patch(self, goal: str | None = None, *, session: str | None = None) -> bytes:
        """The same changes as `diff`, byte for byte and with binary files, for `git apply`."""
        return await asyncio.to_thread(self._reader.patch, self.id, goal, session)

    async def changed_files(self, goal: str | None = None, *, session: str | None = None) -> list[ChangedFile]:
        """The files of `diff`, each with its counts of lines."""
        return await asyncio.to_thread(self._reader.changed_files, self.id, goal, session)

    async def file_patch(self, file: ChangedFile) -> str:
        """The hunks of one of `changed_files`."""
        return await asyncio.to_thread(self._reader.file_patch, self.id, file)

    async def limits(self) -> dict[Total, float]:
        """The budget as it is now."""
        return await asyncio.to_thread(self._reader.limits, await self.view())

    async def report(self) -> str:
        """The run as it stands, in Markdown. At its end this is `report.md`."""
        return await asyncio.to_thread(self._reader.report, self.id)

    async def unmerged(self) -> builtins.list[Edit]:
        """The agent calls outside goals whose edits are not in the accepted work."""
        return await asyncio.to_thread(self._reader.unmerged, self.id)

    async def pull(self, *, repo: str | Path | None = None) -> list[str]:
        """Delivers the branch, and the results of a run that has ended. Returns what kept it from doing so.

        `repo` is the top folder of another clone than the one that the run was started from, or its new place.
        """
        return await asyncio.to_thread(self._reader.hand_over, await self.view(), repo_folder(repo) if repo else None)

    async def clean(self, *, forget: bool = False, force: bool = False) -> bool:
        """Frees the lanes of a run that has ended, and says if there was anything to free.

        `forget` also deletes its record, its history, its agents' transcripts and its commits in the hub. Accepted work
        is delivered first, and if that fails the run is forgotten only with `force`.
        """
        self._only_for_people("clean up runs")
        return await cleaning.clean(self._reader, self.id, forget=forget, force=force)

    def _only_for_people(self, action: str) -> None:
        only_for_people(self._reader, action)


def _name(by: str | None) -> str:
    try:
        return (by or getpass.getuser())[:200]
    except (KeyError, OSError):  # A container's user often has no name.
        return f"uid {os.getuid()}"
