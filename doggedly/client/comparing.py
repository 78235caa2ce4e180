"""Sets two runs side by side, from the store and the hub alone."""

import os
from datetime import UTC, datetime

from doggedly.client.records import Records
from doggedly.model.comparison import ComparedRun, Comparison
from doggedly.model.events import CheckEnded
from doggedly.model.view import RunSummary, RunView
from doggedly.workspace.hub import Hub


def compare(records: Records, run: str, other: str, patch: bool) -> Comparison:
    a, b = (records.with_commits(records.view(each)) for each in (run, other))
    comparison = Comparison(a=_side(records, a), b=_side(records, b))
    if a.origin and b.origin and a.commit and b.commit and a.origin.hub == b.origin.hub:
        hub = Hub(a.origin, run, os.environ)
        comparison.stat = hub.diff(a.commit, b.commit, stat=True)
        comparison.patch = hub.diff(a.commit, b.commit) if patch else None
    return comparison


def _side(records: Records, view: RunView) -> ComparedRun:
    side = ComparedRun(**{name: getattr(view, name) for name in RunSummary.model_fields})
    now, groups = datetime.now(UTC), {goal.parent_id for goal in view.goals}
    side.seconds = ((view.ended_at or now) - (view.started_at or now)).total_seconds()
    side.goals = {goal.id: goal.status for goal in view.goals if goal.id not in groups}
    for event in records.store.events(view.id, types=["check.ended"]):
        if isinstance(event, CheckEnded):
            side.gates[event.verdict.gate] = event.verdict.model_copy(update={"output": "", "stdout": ""})
    return side
