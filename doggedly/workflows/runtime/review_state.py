"""The progress of the final review, which may add goals and so outlive a history."""

from collections.abc import Sequence

from doggedly.core.checks.final_review import Review
from doggedly.model.payloads.run import Conclusion, RunState
from doggedly.model.task.goals import Goal


class ReviewState:
    """Owns `conclusion` of the run's state."""

    def __init__(self, state: RunState) -> None:
        self._state = state

    @property
    def has_begun(self) -> bool:
        return self._state.conclusion is not None

    @property
    def goal(self) -> Goal | None:
        return self._conclusion.goal

    @property
    def rounds(self) -> int:
        return self._conclusion.rounds

    @property
    def missing(self) -> list[str]:
        return list(self._conclusion.missing)

    @property
    def is_done_with_head(self) -> bool:
        return self._conclusion.accepted == self._state.head

    def begin(self) -> None:
        earlier = self._state.follow_up.conclusion.model_copy(deep=True) if self._state.follow_up else Conclusion()
        self._state.conclusion = self._state.conclusion or earlier

    def note_changed(self, changed: bool) -> None:
        self._conclusion.changed = changed

    def note_review(self, review: Review | None) -> None:
        self._conclusion.reviewed = review is not None
        self._conclusion.missing = review.missing if review else []
        self._conclusion.caveats = review.caveats if review else []

    def accept_head(self) -> None:
        """What is still missing becomes a caveat."""
        conclusion = self._conclusion
        conclusion.caveats = [*conclusion.caveats, *(f"Not done: {item}" for item in conclusion.missing)]
        conclusion.missing = []
        conclusion.accepted = self._state.head

    def count_round(self) -> None:
        self._conclusion.rounds += 1

    def set_goal(self, goal: Goal | None) -> None:
        self._conclusion.goal = goal

    def settle_doubts(self, doubts: Sequence[str], caveats: Sequence[str] = ()) -> None:
        self._conclusion.settled_doubts += doubts
        self._conclusion.caveats += caveats

    @property
    def _conclusion(self) -> Conclusion:
        assert self._state.conclusion
        return self._state.conclusion
