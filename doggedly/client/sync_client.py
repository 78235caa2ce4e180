"""The client, for code that is not async. It drives `AsyncClient` on a thread of its own, so it works in a notebook."""

import builtins
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from doggedly.client.api.automation import Automation
from doggedly.client.api.branch import Branch
from doggedly.client.api.loop import Loop
from doggedly.client.arguments import Answers, Limits
from doggedly.client.async_client import AsyncClient, AsyncRun
from doggedly.client.forks import Mutation
from doggedly.client.inbox import InboxItem
from doggedly.client.waiting import POLL_SECONDS, OnChange, Until
from doggedly.model.events import Event
from doggedly.model.payloads.forks import Point
from doggedly.model.payloads.questions import Answer
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.limits import Total
from doggedly.model.task.spec import Task
from doggedly.model.views.changes import ChangedFile
from doggedly.model.views.comparison import Comparison
from doggedly.model.views.run import RunSummary, RunView
from doggedly.model.views.timeline import Scope, Timeline
from doggedly.views.projections.edits import Edit


class Client(Automation):
    """Starts and finds the runs of one Doggedly home. Runs outlive the client."""

    _client: AsyncClient

    def __init__(self, home: str | Path | None = None, *, on_warning: Callable[[str], None] | None = None) -> None:
        """`home` defaults to DOGGEDLY_HOME. `on_warning` defaults to `warnings.warn`."""
        self._client = AsyncClient(home, on_warning=on_warning)
        self._loop = Loop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._loop.close()
        self._client._reader.store.close()

    def start(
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
    ) -> "Run":
        """Returns once the base commit is pinned, or the run has ended. See `AsyncClient.start`."""
        starting = self._client.start(
            task,
            repo=repo,
            dirty=dirty,
            unattended=unattended,
            attended=attended,
            yolo=yolo,
            mock=mock,
            answers=answers,
            env=env,
            issue=issue,
            pull_request=pull_request,
        )
        return Run(self._loop, self._loop.call(starting))

    def get(self, run: str) -> "Run":
        """The run with this id, or unique prefix of an id."""
        return Run(self._loop, self._loop.call(self._client.get(run)))

    def list(self, limit: int | None = None, *, reconcile: bool = False) -> builtins.list[RunSummary]:
        """Newest first. For `reconcile`, see `Run.view`."""
        return self._loop.call(self._client.list(limit, reconcile=reconcile))

    def inbox(self, *, reconcile: bool = False) -> builtins.list[InboxItem]:
        """The open questions and the paused runs, oldest first. For `reconcile`, see `Run.view`."""
        return self._loop.call(self._client.inbox(reconcile=reconcile))


class Run(Branch):
    """A handle on one run. `Client.start` and `Client.get` make them."""

    _run: AsyncRun

    def __init__(self, loop: Loop, run: AsyncRun) -> None:
        self._loop = loop
        self._run = run
        self._reader = run._reader
        self.id = run.id

    def __repr__(self) -> str:
        return f"Run({self.id!r})"

    def view(self, *, reconcile: bool = False) -> RunView:
        """The run as the store has it. `reconcile` first asks Temporal, if it is up, whether an open run still is."""
        return self._loop.call(self._run.view(reconcile=True)) if reconcile else self._reader.view(self.id)

    def course(self) -> Timeline:
        """The run's timeline: its sessions with their tokens and cost, its visits, checks, spend and metrics."""
        return self._reader.store.timeline(self.id)

    def latest(self, count: int, scope: Scope | None = None) -> list[Event]:
        """The newest events, or those of a part of the run, oldest first. Usage is left out."""
        return self._reader.store.within(self.id, scope or Scope(), count, newest=True)

    def task(self) -> Any:
        """What the run was started with, as plain JSON."""
        return self._reader.store.definition(self.id)[0]

    def events(self, after: int = 0, *, follow: bool = False, types: Collection[str] | None = None) -> Iterator[Event]:
        """The events beyond the cursor `after`. With `follow`, also those to come, until the run has ended."""
        view = None
        while True:
            if follow:
                view = self._reader.view(self.id, view)
            while page := self._reader.page(self.id, after, types):
                after = page[-1].cursor
                yield from page
            if view is None or view.ended:
                return
            time.sleep(POLL_SECONDS)

    def wait(
        self, timeout: float | None = None, *, on_change: OnChange | None = None, until: Until | None = None
    ) -> RunView:
        """Returns when the run has ended or can go no further without a person, with its work delivered.

        Raises `TimeoutError` after `timeout` seconds, and the run goes on. `on_change` is given each new view, on the
        client's thread, from where it may read `events`. For `until`, see `AsyncRun.wait`.
        """
        return self._loop.call(self._run.wait(timeout, on_change=on_change, until=until))

    def answer(
        self,
        choice: str,
        text: str | None = None,
        *,
        question: str | None = None,
        by: str | None = None,
        via: str = "python",
        env: Mapping[str, str] | None = None,
    ) -> Answer:
        """Sends an answer. The first valid one wins. See `AsyncRun.answer`."""
        return self._loop.call(self._run.answer(choice, text, question=question, by=by, via=via, env=env))

    def steer(self, text: str, *, session: str | None = None, by: str | None = None) -> bool:
        """Tells the running sessions, or one of them, and those to come. See `AsyncRun.steer`."""
        return self._loop.call(self._run.steer(text, session=session, by=by))

    def trigger(self, text: str = "", *, by: str | None = None) -> bool:
        """Fires the run's monitor."""
        return self._loop.call(self._run.trigger(text, by=by))

    def send(self, name: str, text: str = "", *, by: str | None = None) -> bool:
        """Leaves a message for the strategy that will `receive` it."""
        return self._loop.call(self._run.send(name, text, by=by))

    def pause(self, *, by: str | None = None) -> bool:
        """Sets the running sessions aside and lets checks finish. `wait` returns once the run is paused."""
        return self._loop.call(self._run.pause(by=by))

    def resume(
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
        """Lifts a pause, or starts a stopped or failed run again. See `AsyncRun.resume`."""
        resuming = self._run.resume(
            limits=limits,
            answers=answers,
            unattended=unattended,
            attended=attended,
            yolo=yolo,
            env=env,
            by=by,
            task=task,
        )
        self._loop.call(resuming)

    def stop_session(self, session: str | None = None, *, by: str | None = None) -> bool:
        """Commits a running session's work and ends its attempt. The id is needed if several are running."""
        return self._loop.call(self._run.stop_session(session, by=by))

    def restart_session(self, session: str | None = None, *, by: str | None = None) -> bool:
        """Has a fresh conversation take over a running session's files. The id is needed if several are running."""
        return self._loop.call(self._run.restart_session(session, by=by))

    def stop(self, timeout: float | None = None) -> RunView:
        """Cancels the run and waits for its end. Accepted work stays on its branch."""
        return self._loop.call(self._run.stop(timeout))

    def check(self, validator: str, *, env: Mapping[str, str] | None = None) -> Verdict:
        """Runs one of the run's validators on its accepted work. See `AsyncRun.check`."""
        return self._loop.call(self._run.check(validator, env=env))

    def points(self) -> list[Point]:
        """Where a fork can start: the base, and each acceptance."""
        return self._loop.call(self._run.points())

    def fork(
        self,
        at: str | int | None = None,
        mutation: Mutation = None,
        *,
        mock: bool = False,
        answers: Answers | None = None,
        unattended: bool = False,
        attended: bool = False,
        yolo: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> "Run":
        """Starts a new run from an accepted point, by default the head. See `AsyncRun.fork`."""
        forking = self._run.fork(
            at, mutation, mock=mock, answers=answers, unattended=unattended, attended=attended, yolo=yolo, env=env
        )
        return Run(self._loop, self._loop.call(forking))

    def merge(
        self,
        other: "Run | str",
        *,
        limits: Limits | None = None,
        answers: Answers | None = None,
        unattended: bool = False,
        attended: bool = False,
        yolo: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> "Run":
        """Starts a new run that joins the two. See `AsyncRun.merge`."""
        theirs = other if isinstance(other, str) else other.id
        merging = self._run.merge(
            theirs, limits=limits, answers=answers, unattended=unattended, attended=attended, yolo=yolo, env=env
        )
        return Run(self._loop, self._loop.call(merging))

    def compare(self, other: "Run | str", *, patch: bool = False) -> Comparison:
        """The two runs side by side, and how the other's accepted work differs from this one's."""
        return self._loop.call(self._run.compare(other if isinstance(other, str) else other.id, patch=patch))

    def diff(
        self, goal: str | None = None, *, stat: bool = False, session: str | None = None, limit: int | None = None
    ) -> str:
        """The accepted work as a patch. With `goal` or `session`, that attempt's or call's, accepted or not.

        Past `limit` bytes it is cut, and a last line says so.
        """
        return self._reader.diff(self.id, goal, stat, session, limit)

    def patch(self, goal: str | None = None, *, session: str | None = None) -> bytes:
        """The same changes as `diff`, byte for byte and with binary files, for `git apply`."""
        return self._reader.patch(self.id, goal, session)

    def changed_files(self, goal: str | None = None, *, session: str | None = None) -> list[ChangedFile]:
        """The files of `diff`, each with its counts of lines."""
        return self._reader.changed_files(self.id, goal, session)

    def file_patch(self, file: ChangedFile) -> str:
        """The hunks of one of `changed_files`."""
        return self._reader.file_patch(self.id, file)

    def limits(self) -> dict[Total, float]:
        """The budget as it is now."""
        return self._reader.limits(self.view())

    def report(self) -> str:
        """The run as it stands, in Markdown. At its end this is `report.md`."""
        return self._reader.report(self.id)

    def unmerged(self) -> builtins.list[Edit]:
        """The agent calls outside goals whose edits are not in the accepted work."""
        return self._reader.unmerged(self.id)

    def pull(self, *, repo: str | Path | None = None) -> list[str]:
        """Delivers the branch, and the results of a run that has ended. See `AsyncRun.pull`."""
        return self._loop.call(self._run.pull(repo=repo))

    def clean(self, *, forget: bool = False, force: bool = False) -> bool:
        """Frees the lanes of a run that has ended. See `AsyncRun.clean`."""
        return self._loop.call(self._run.clean(forget=forget, force=force))
