"""Whether a tracker may start one more run."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from doggedly.model.payloads.automation import Tracker
from doggedly.model.views.run import RunSummary


def may_start(tracker: Tracker, runs: Sequence[RunSummary], limit: float, now: datetime) -> bool:
    """`limit` is the budget of one run. An open run counts as all of that, so the cap holds whatever it does."""
    working = [run for run in runs if not run.ended]
    recent = [run for run in runs if run.ended and run.ended_at and run.ended_at > now - timedelta(days=1)]
    taken = sum(max(limit, run.usage.usd or 0) for run in working) + sum(run.usage.usd or 0 for run in recent)
    return len(working) < tracker.at_once and taken + limit <= tracker.usd_per_day
