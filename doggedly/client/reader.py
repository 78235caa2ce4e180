"""What a client does with the store and the hub alone. Nothing here needs Temporal."""

import os
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice, takewhile
from pathlib import Path

from doggedly.client.commit_ranges import CommitRanges, Range
from doggedly.host.settings import Settings
from doggedly.host.stack.cluster import cluster_config
from doggedly.model.errors import InputError, SetupError
from doggedly.model.events import Event, RunEnded
from doggedly.model.payloads.run import EndStatus, Origin
from doggedly.model.task.limits import Resources, Total
from doggedly.model.task.spec import WorkspaceSpec
from doggedly.model.views.changes import ChangedFile
from doggedly.model.views.run import RunView
from doggedly.store.runs import Store
from doggedly.views.projections.edits import EDIT_TYPES, Edit
from doggedly.views.projections.report import REPORTED_TYPES
from doggedly.workspace import start
from doggedly.workspace.changes import changed_files, file_patch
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
        self._written_limits = lru_cache(maxsize=256)(self._read_limits)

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
        ranges = self.commit_ranges(run)
        return ranges.hub.diff(*_range_of(ranges, goal, session), stat=stat, limit=limit)

    def patch(self, run: str, goal: str | None, session: str | None) -> bytes:
        ranges = self.commit_ranges(run)
        return ranges.hub.patch(*_range_of(ranges, goal, session))

    def changed_files(self, run: str, goal: str | None, session: str | None) -> list[ChangedFile]:
        ranges = self.commit_ranges(run)
        return changed_files(ranges.hub, *_range_of(ranges, goal, session))

    def file_patch(self, run: str, file: ChangedFile) -> str:
        return file_patch(self.commit_ranges(run).hub, file.old_blob, file.new_blob)

    def commit_ranges(self, run: str) -> CommitRanges:
        view = self.with_commits(self.view(run))
        if view.origin is None or view.commit is None:
            raise InputError(f"run {run} has no commits: it has not pinned its base (status: {view.status}).")
        return CommitRanges(self.store, Hub(view.origin, run, os.environ), view, (view.origin.base, view.commit))

    def limits(self, view: RunView) -> dict[Total, float]:
        saved = self.store.saved(view.id)
        resources = (saved and saved.resources) or self._written_limits(view.id, view.execution)
        return resources.totals() if resources else {}

    def _read_limits(self, run: str, execution: str) -> Resources | None:
        """The limits in a run's task. None for a run that failed because its task is invalid."""
        from doggedly.core.tasks.parse import parse_task  # `list` and `show` do without it.

        with suppress(InputError):
            return parse_task(self.store.definition(run)[0]).resources
        return None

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
            ended = RunEnded(at=datetime.now(UTC), status=status, reason=reason)
            self.store.append(view.id, {f"{execution}/closed": ended})


def _range_of(ranges: CommitRanges, goal: str | None, session: str | None) -> Range:
    if goal is not None and session is not None:
        raise InputError("give a goal or a session, and not both.")
    if session is not None:
        return ranges.of_call(session.strip().casefold().partition(".")[0])
    return ranges.accepted if goal is None else ranges.of_goal(goal.strip())
