"""The store reads of `watch`. Each call blocks, and none reads more for a long run than for a short one."""

import time
from dataclasses import dataclass

from pydantic import TypeAdapter

from doggedly.client.sync_client import Run
from doggedly.host.settings import Settings
from doggedly.host.stack.connect import stack_status
from doggedly.model.events import MachineDrawn
from doggedly.model.task.limits import Total
from doggedly.model.views.run import RunView
from doggedly.model.views.timeline import Scope, Timeline
from doggedly.views.drawing.figure import Figure
from doggedly.views.drawing.runs import NodeStatus, run_figure
from doggedly.views.report.sessions import NumberedSession, numbered_sessions
from doggedly.views.transcript import ResultTitles, Row

POLL_SECONDS = 0.25
TAIL = 400
"""How many of the latest events are shown."""
_CHECK_SECONDS = 5


@dataclass(frozen=True)
class Snapshot:
    """All that is shown but the transcript."""

    view: RunView
    sessions: dict[str, NumberedSession]
    plan_title: str
    plan: list[NodeStatus]
    limits: dict[Total, float]

    @property
    def running(self) -> list[NumberedSession]:
        return [one for one in self.sessions.values() if one.span.last is None]


class Feed:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._checked_at: float | None = None
        self._titles = ResultTitles()
        self.asleep = False

    def check_stack(self, view: RunView) -> None:
        """Polls for what writes no event: a stack that is down, or a workflow that was terminated."""
        if view.ended or (self._checked_at and time.monotonic() - self._checked_at < _CHECK_SECONDS):
            return
        self.asleep = not stack_status(Settings()).running
        self._run.view(reconcile=True)
        self._checked_at = time.monotonic()

    def snapshot(self, known: Snapshot | None = None) -> Snapshot:
        """The run as it stands. If nothing has happened since `known`, that same object."""
        view = self._run.view()
        if known and known.view.cursor == view.cursor:
            return known
        timeline = self._run.course()
        kind, _, statuses = run_figure(view, timeline, self._machine(timeline))
        groups = {goal.parent_id for goal in view.goals}
        title = f"Goals {view.goals_done:,}/{view.goals_total:,}" if kind == "goals" else kind.capitalize()
        plan = [one for node, one in statuses.items() if node not in groups]
        return Snapshot(view, numbered_sessions(timeline), title, plan, self._run.limits())

    def _machine(self, timeline: Timeline) -> Figure | None:
        match timeline.drawn and self._run.latest(1, Scope(first=timeline.drawn, last=timeline.drawn)):
            case [MachineDrawn(figure=figure)]:
                return TypeAdapter(Figure).validate_python(figure)
        return None

    def rows(self, after: int, until: int, session: NumberedSession | None) -> tuple[list[Row], bool]:
        """The last rows between two cursors, of the run or of one session, and whether that leaves any out."""
        scope = Scope(first=after + 1, last=until)
        if session:
            span = session.span
            scope = Scope(first=max(after + 1, span.first), last=min(until, span.last or until), sessions=[span.id])
        events = self._run.latest(TAIL + 1, scope)
        if not after or len(events) > TAIL:
            self._titles = ResultTitles()
        return list(self._titles.rows_of(events[-TAIL:])), len(events) > TAIL
