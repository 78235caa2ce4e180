"""What a client does with the store and the hub alone. Nothing here needs Temporal."""

import os
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice, takewhile
from pathlib import Path

from doggedly.host.secrets.shell_env import drop_env
from doggedly.host.settings import Settings
from doggedly.host.stack.cluster import cluster_config
from doggedly.model.errors import InputError, SetupError
from doggedly.model.events import Event, RunEnded, SessionStarted
from doggedly.model.payloads.run import EndStatus, Origin
from doggedly.model.task.spec import WorkspaceSpec
from doggedly.model.views.run import RunView
from doggedly.store.runs import Store
from doggedly.views.projections.edits import EDIT_TYPES, Edit, edits
from doggedly.views.projections.report import REPORTED_TYPES
from doggedly.workspace import start
from doggedly.workspace.cluster_sync import mirrored, receive_artifacts
from doggedly.workspace.hub import Hub
from doggedly.workspace.results import hand_over, report_of, unmerged
from doggedly.workspace.user_repo import moves

_PAGE = 2000


class RunReader:
    def __init__(self, home: str | Path | None, on_warning: Callable[[str], None] | None) -> None:
        self.settings = Settings() if home is None else Settings(home=Path(home))
        self.store = Store(self.settings.store_url)
        self._on_warning = on_warning or (lambda text: warnings.warn(text, stacklevel=1))
        self._warned: set[str] = set()

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._on_warning(text)

    def view(self, run: str, since: RunView | None = None) -> RunView:
        if not self.store.exists(run):
            raise InputError(f"there is no run {run!r} any more.")
        view = self.store.view(run, since)
        view.origin = view.origin and moves.followed(view.origin, run)
        return view

    def follow_move(self, view: RunView, place: Path | None = None) -> RunView:
        """If the run's repository is gone, follows it to `place`, or to the working folder if it is found there."""
        origin = view.origin
        if origin is None or origin.shared or not Path(origin.hub).is_dir() or not moves.is_gone(origin):
            return view
        with suppress(FileNotFoundError):  # The working folder may be gone too.
            place = place or moves.find_around(origin, view.id, Path.cwd(), os.environ)
        return view.model_copy(update={"origin": moves.follow(origin, view.id, place, os.environ)}) if place else view

    def with_commits(self, view: RunView) -> RunView:
        """The view with a hub on this machine. The commits of a run on a cluster are fetched for that."""
        if view.origin is None:
            return view
        here = mirrored(view.origin, view.id, self.settings.hubs, self.settings.hub, os.environ)
        return view.model_copy(update={"origin": here})

    def pin(self, run: str, workspace: WorkspaceSpec, dirty: bool) -> Origin:
        """Pins the base commit on this machine, because a cluster's workers cannot see the repository."""
        settings = self.settings
        repo = Path(workspace.repo or "")
        if not cluster_config():
            raise SetupError("DOGGEDLY_HUB is for a cluster. Set TEMPORAL_ADDRESS too, or unset it.")
        settings.make_home()
        return start.pin(
            repo,
            run=run,
            hubs=settings.hubs,
            env=os.environ,
            remote=settings.hub,
            folder=workspace.folder,
            ref=workspace.ref,
            dirty=dirty,
            copy=workspace.copy_in,
        )

    def page(self, run: str, after: int, types: Collection[str] | None) -> list[Event]:
        return list(islice(self.store.events(run, after, types), _PAGE))

    def diff(self, run: str, goal: str | None, stat: bool, session: str | None = None, limit: int | None = None) -> str:
        hub, start, end = self._commit_range(run, goal, session)
        return hub.diff(start, end, stat=stat, limit=limit)

    def patch(self, run: str, goal: str | None, session: str | None) -> bytes:
        hub, start, end = self._commit_range(run, goal, session)
        return hub.patch(start, end)

    def _commit_range(self, run: str, goal: str | None, session: str | None) -> tuple[Hub, str, str]:
        if goal is not None and session is not None:
            raise InputError("give a goal or a session, and not both.")
        view = self.with_commits(self.view(run))
        if view.origin is None or view.commit is None:
            raise InputError(f"run {run} has no commits: it has not pinned its base (status: {view.status}).")
        start, end = (view.origin.base, view.commit) if goal is None else self._latest_attempt(view, goal.strip())
        if session is not None:
            start, end = self._session_commits(run, session.strip().casefold().partition(".")[0])
        return Hub(view.origin, run, os.environ), start, end

    def report(self, run: str) -> str:
        view = self.with_commits(self.view(run))
        (task, _) = self.store.definition(run)

        def events() -> Iterator[Event]:
            return takewhile(lambda event: event.cursor <= view.cursor, self.store.events(run, types=REPORTED_TYPES))

        return report_of(view, events, task, os.environ)

    def unmerged(self, run: str) -> list[Edit]:
        view = self.view(run)
        view = self.with_commits(view) if view.strategy == "script" else view
        return unmerged(view, self.store.events(run, types=EDIT_TYPES), os.environ)

    def _session_commits(self, run: str, wanted: str) -> tuple[str, str]:
        calls = edits(self.store.events(run, types=EDIT_TYPES))
        fitting = [edit for edit in calls if edit.session == wanted]
        fitting = fitting or [
            edit for edit in calls if edit.session.startswith((wanted or "?", f"sess-{wanted or '?'}"))
        ]
        if len(fitting) != 1:
            problem = "several sessions that start with" if fitting else "no session"
            raise InputError(
                f"run {run} has {problem} {wanted!r}. `doggedly show {run}` lists those with unmerged edits."
            )
        if fitting[0].end is None:
            raise InputError(f"session {fitting[0].session} has no commit yet.")
        return fitting[0].start, fitting[0].end

    def _latest_attempt(self, view: RunView, wanted: str) -> tuple[str, str]:
        """The commit range of a goal. It starts at the first session, as a retry goes on from the attempt before."""
        alike = [goal for goal in view.goals if goal.id.casefold() == wanted.casefold()]
        goal = next((goal for goal in alike if goal.id == wanted), alike[0] if alike else None)
        if goal is None:
            raise InputError(f"run {view.id} has no goal {wanted!r}. `doggedly show {view.id}` lists its goals.")
        for event in self.store.events(view.id, types=["session.started"]):
            if goal.commit and isinstance(event, SessionStarted) and event.goal == goal.id:
                return event.commit, goal.commit
        raise InputError(f"goal {goal.id} has no finished attempt yet.")

    def hand_over(self, view: RunView, repo: Path | None = None) -> list[str]:
        task, _ = self.store.definition(view.id)
        view = self.follow_move(view, repo)
        if repo and view.origin:
            view = view.model_copy(update={"origin": view.origin.model_copy(update={"repo": str(repo)})})
        if view.origin and view.origin.shared and not Path(view.origin.repo).is_dir():
            return [f"the run was started on another machine. Deliver it with `doggedly pull {view.id} --repo DIR`."]
        try:
            view = self.with_commits(view)
            if view.ended and view.origin:
                receive_artifacts(view.origin, view.id, self.settings.run_dir(view.id) / "artifacts", os.environ)
        except SetupError as error:
            return [f"{error}\n`doggedly pull {view.id}` tries again."]
        return hand_over(view, lambda: self.store.events(view.id), task, self.settings.run_dir(view.id), os.environ)

    def record_end(self, seen: RunView, execution: str, status: EndStatus, reason: str) -> None:
        """Records `run.ended` for a workflow that closed without doing so, as a terminated one does.

        `seen` is the view from before Temporal said so. A run that has been resumed since is left alone.
        """
        view = self.view(seen.id)
        if not view.ended and view.execution == seen.execution:
            drop_env(self.settings, view.id)
            ended = RunEnded(at=datetime.now(UTC), status=status, reason=reason)
            self.store.append(view.id, {f"{execution}/closed": ended})
