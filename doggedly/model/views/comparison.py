"""Two runs side by side."""

from doggedly.model.base import StoredModel
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import GoalStatus
from doggedly.model.views.run import RunSummary


class ComparedRun(RunSummary):
    seconds: float = 0
    """From its start to its end, or to now."""
    goals: dict[str, GoalStatus] = {}
    """Groups are left out."""
    gates: dict[str, Verdict] = {}
    """Each gate's latest verdict, without its output. It is on a rejected attempt if its commit says so."""


class Comparison(StoredModel):
    a: ComparedRun
    b: ComparedRun
    stat: str | None = None
    """Which files differ from `a` to `b`. None if they have no commits in one repository."""
    patch: str | None = None
