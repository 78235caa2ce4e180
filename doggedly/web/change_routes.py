"""The routes that read a run's changes."""

import os
from typing import Annotated

from fastapi import APIRouter, Query

from doggedly.model.errors import InputError
from doggedly.model.views.changes import Changes
from doggedly.model.views.timeline import Timeline
from doggedly.views.file_diff import diff_lines
from doggedly.web.queries import Dashboard, RunId
from doggedly.web.schemas import Cursor, FileDiff, Patch
from doggedly.workspace.changes import blob_text, changed_files, file_patch
from doggedly.workspace.hub import Hub, cut_notice

MAX_PATCH_BYTES = 500_000
LINES_PER_PAGE = 2000
_ALL_LINES = 10**7

Blob = Annotated[str | None, Query(pattern="^([0-9a-f]{40}|[0-9a-f]{64})$")]

router = APIRouter(prefix="/runs/{run}", tags=["read"])


@router.get("/diff")
def diff(run: RunId, dashboard: Dashboard, goal: str | None = None, session: str | None = None) -> Patch:
    """The accepted work. With `goal` or `session`, that attempt's or call's, accepted or not."""
    patch = dashboard.reader.diff(run, goal, False, session, MAX_PATCH_BYTES)
    kept = patch.removesuffix(cut_notice(MAX_PATCH_BYTES))
    return Patch(patch=kept, cut=kept != patch)


@router.get("/changes", response_model_exclude_defaults=True)
def changes(
    run: RunId, dashboard: Dashboard, goal: str | None = None, visit: str | None = None, question: str | None = None
) -> Changes:
    """Every file of the accepted work, or of one goal, one visit or session, or the work that a question is about."""
    ranges = dashboard.reader.commit_ranges(run)
    if [goal, visit, question].count(None) < 2:
        raise InputError("give only one of goal, visit and question.")
    subject, (start, end) = "Accepted work", ranges.accepted
    if goal is not None:
        subject, (start, end) = f"The work on {goal}, as of its latest attempt", ranges.of_goal(goal)
    elif visit is not None:
        (start, end), (subject, goal) = ranges.of_visit(visit), _named(dashboard.store.timeline(run), visit)
    elif question is not None:
        subject, (start, end) = "The work in question", ranges.of_question(question)
        goal = next(each.goal for each in ranges.view.questions if each.id == question)
    return Changes(subject=subject, goal=goal, start=start, end=end, files=changed_files(ranges.hub, start, end))


def _named(timeline: Timeline, name: str) -> tuple[str, str | None]:
    """The words for a visit or a session, and its goal."""
    visit = next(visit for visit in timeline.visits if name == str(visit.first) or name in visit.sessions)
    label = visit.label if visit.kind == "call" else f"{visit.node}, {visit.label}"
    session = timeline.sessions.get(name)
    return f"The edits of {session.label if session else label}", visit.node if visit.kind == "goal" else None


@router.get("/changes/file", response_model_exclude_defaults=True)
def file(
    run: RunId,
    dashboard: Dashboard,
    path: Annotated[str, Query(max_length=5000)],
    old_blob: Blob = None,
    new_blob: Blob = None,
    offset: Cursor = 0,
    whole: bool = False,
) -> FileDiff:
    """A page of the diff of one of the files of `changes`. `whole` adds all its unchanged lines."""
    origin = dashboard.reader.with_commits(dashboard.reader.view(run)).origin
    if origin is None:
        raise InputError(f"run {run} has no commits.")
    hub = Hub(origin, run, os.environ)
    old, new = blob_text(hub, old_blob), blob_text(hub, new_blob)
    patch = file_patch(hub, old_blob, new_blob, _ALL_LINES if whole else 3)
    lines, total = diff_lines(patch, old, new, path, offset, LINES_PER_PAGE)
    return FileDiff(lines=lines, total=total)
