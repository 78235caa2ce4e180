"""The two commits between which the edits of a goal, a visit, a session or a question lie."""

from collections.abc import Sequence
from dataclasses import dataclass

from doggedly.model.errors import InputError
from doggedly.model.events import RunFollowedUp, WorkAccepted
from doggedly.model.views.run import RunView
from doggedly.model.views.timeline import SessionSpan
from doggedly.store.runs import Store
from doggedly.views.projections.edits import EDIT_TYPES, edits
from doggedly.workspace.hub import Hub

Range = tuple[str, str]


@dataclass(frozen=True)
class CommitRanges:
    store: Store
    hub: Hub
    view: RunView
    accepted: Range

    def of_goal(self, wanted: str) -> Range:
        """Its work as of its latest attempt, which went on from the attempts before."""
        view = self.view
        alike = [goal.id for goal in view.goals if goal.id.casefold() == wanted.casefold()]
        if not (goal := wanted if wanted in alike else next(iter(alike), None)):
            raise InputError(f"run {view.id} has no goal {wanted!r}. `doggedly show {view.id}` lists its goals.")
        timeline = self.store.timeline(view.id)
        visits = [visit for visit in timeline.visits if (visit.kind, visit.node) == ("goal", goal)]
        if found := self._own_work([timeline.sessions[id] for visit in visits for id in visit.sessions], goal):
            return found
        raise InputError(f"goal {goal} has no finished attempt yet.")

    def of_visit(self, name: str) -> Range:
        """An attempt, a call or a state's visit, by its `first`, or one session by its id."""
        timeline = self.store.timeline(self.view.id)
        visit = next((visit for visit in timeline.visits if str(visit.first) == name), None)
        if visit is None and name not in timeline.sessions:
            raise InputError(f"run {self.view.id} has no such visit or session.")
        spans = [timeline.sessions[id] for id in (visit.sessions if visit else [name])]
        if visit and visit.kind == "state":
            before, after = self._head_at(visit.first), self._head_at(self.view.cursor if visit.open else visit.last)
            if before != after or not spans:
                return before, after
        if found := self._own_work(spans, visit.node if visit and visit.kind == "goal" else None):
            return found
        if any(span.last is None for span in spans):
            raise InputError("it is still at work, and has no commit yet.")
        return spans[0].start, spans[0].start

    def of_call(self, wanted: str) -> Range:
        run, calls = self.view.id, edits(self.store.events(self.view.id, types=EDIT_TYPES))
        starts = (wanted or "?", f"sess-{wanted or '?'}")
        fitting = [edit for edit in calls if edit.session == wanted]
        fitting = fitting or [edit for edit in calls if edit.session.startswith(starts)]
        if len(fitting) != 1:
            problem = "several sessions that start with" if fitting else "no session"
            raise InputError(
                f"run {run} has {problem} {wanted!r}. `doggedly show {run}` lists those with unmerged edits."
            )
        if fitting[0].end is None:
            raise InputError(f"session {fitting[0].session} has no commit yet.")
        return fitting[0].start, fitting[0].end

    def of_question(self, id: str) -> Range:
        """What its commit adds to the accepted work. If it is about no other work, the accepted work."""
        question = next((question for question in self.view.questions if question.id == id), None)
        if question is None:
            raise InputError(f"question {id} is no longer open.")
        base, head = self.accepted
        if question.commit is None:
            return self.accepted
        parted = self.hub.git.maybe("merge-base", head, question.commit) or base
        is_accepted = parted == question.commit and question.goal is None
        return base if is_accepted else parted, question.commit

    def _own_work(self, spans: Sequence[SessionSpan], goal: str | None) -> Range | None:
        """Other goals' accepted work may have been merged in between two of the sessions, and is left out."""
        ended = [(span.last or 0, span.commit) for span in spans if span.commit]
        if not ended:
            return None
        start, (cursor, end) = spans[0].start, max(ended)
        merged_in = self.hub.git.maybe("merge-base", end, self._head_at(cursor, but=goal)) if goal else None
        return start if merged_in is None or self.hub.git.is_ancestor(merged_in, start) else merged_in, end

    def _head_at(self, cursor: int, but: str | None = None) -> str:
        """The last commit that had been accepted by then, other than for the goal `but`."""
        head = self.view.parents[0].commit if self.view.parents else self.accepted[0]
        for event in self.store.events(self.view.id, types=["work.accepted", "run.followed_up"]):
            if event.cursor > cursor:
                break
            if isinstance(event, RunFollowedUp) or (
                isinstance(event, WorkAccepted) and not (but and event.goal == but)
            ):
                head = event.commit
        return head
