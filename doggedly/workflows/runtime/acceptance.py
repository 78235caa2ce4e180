"""The run's head, what the gates have said of it, and whether the run is verified."""

from collections.abc import Sequence

from temporalio import workflow

from doggedly.core.checks import ratchet, verification
from doggedly.core.checks.ratchet import GateDecision
from doggedly.model.events import BaseMoved, RunEnded, WorkAccepted
from doggedly.model.payloads.proof import AgentReport, TestChange
from doggedly.model.payloads.requests import Gate
from doggedly.model.payloads.run import Proof, RunState
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import Goal
from doggedly.workflows.runtime.event_writer import WorkflowEventWriter


class Acceptance:
    """Owns `head`, `green`, `proof` and the other fields of the run's state that say what has been accepted."""

    def __init__(self, state: RunState, events: WorkflowEventWriter, *, mock: bool) -> None:
        self._state = state
        self._events = events
        self._mock = mock

    @property
    def head(self) -> str:
        """The last accepted commit. The root workspace is at it, the final gates run on it, and it is delivered."""
        return self._state.head

    @property
    def has_baseline(self) -> bool:
        return self._state.green is not None

    @property
    def green(self) -> list[str]:
        return list(self._state.green or ())

    @property
    def waived(self) -> list[str]:
        return list(self._state.waived)

    @property
    def is_overridden(self) -> bool:
        return self._state.overridden

    @property
    def inherited_goal_checks(self) -> Sequence[Goal]:
        return self._state.goal_checks

    @property
    def test_changes(self) -> Sequence[TestChange]:
        return self._state.test_changes

    @property
    def proof_of_head(self) -> Proof | None:
        return self._state.proof if verification.is_proven(self._state) else None

    def base_of(self, gate: str, run_base: str) -> str:
        return ratchet.originals_of(gate, self._state, run_base)

    def with_decisions(self, gate: Gate, run_base: str) -> Gate:
        """The gate as people's decisions have changed it."""
        return ratchet.as_decided(gate, self._state, run_base)

    def move_head(self, commit: str) -> None:
        """For the base commit, and for work in a child workflow, which only its parent can accept."""
        self._state.head = commit

    def accept(
        self,
        commit: str,
        decision: GateDecision | None,
        goal: str | None,
        report: AgentReport | None,
        own: str | None = None,
    ) -> None:
        state = self._state
        decision = decision if decision and decision.commit == commit else None
        overridden = decision is not None and decision.waived is not None
        state.head = commit
        if update := state.update:
            state.originals, state.bases, state.update = update.originals, {}, None
            self._events.emit(BaseMoved(at=workflow.now(), base=update.base, branch=update.branch))
        if decision:
            state.green = decision.green
            state.waived += decision.waived or []
            state.bases |= dict.fromkeys(decision.waived or (), commit)
            state.overridden |= overridden
            state.bases |= {change.gate: commit for change in decision.test_changes}
            state.test_changes += decision.test_changes
        red = decision.red if decision else []
        self._events.emit(
            WorkAccepted(
                at=workflow.now(),
                commit=commit,
                goal=goal,
                overridden=overridden,
                red=red,
                report=report,
                own_commit=own,
            )
        )

    def note_baseline(self, found: Sequence[tuple[Gate, Verdict]]) -> None:
        self._state.red_at_base = [gate.id for gate, verdict in found if not verdict.passed]
        self._state.green = [gate.id for gate, verdict in found if verdict.passed]

    def note_final_verdicts(self, commit: str, found: Sequence[tuple[Gate, Verdict]]) -> None:
        self._state.proof = verification.proof_of(commit, found, self._state.red_at_base)

    def note_kept_outputs(self) -> None:
        self._state.kept_outputs = True

    def allow_failing(self, gates: Sequence[str]) -> None:
        self._state.allow_failing = list(dict.fromkeys([*self._state.allow_failing, *gates]))

    def undecided_test_changes(self) -> list[TestChange]:
        return verification.undecided_changes(self._state)

    def approve_test_changes(self) -> None:
        for change in self._state.test_changes:
            change.approved = True

    def revoke_test_changes(self) -> None:
        """The tests as they were count again, and the head has not passed those."""
        for change in reversed(self.undecided_test_changes()):
            self._state.bases[change.gate] = change.before
        self._state.test_changes = [change for change in self._state.test_changes if change.approved]
        self._state.proof = None

    def open_doubts(self) -> list[str]:
        return verification.open_doubts(self._state)

    def can_become_verified(self) -> bool:
        """False if no decision of a person's or of the judge's could make the run verified."""
        return verification.why_unproven(self._state, mock=self._mock) is None

    def success(self) -> RunEnded:
        """The end of a run whose work is done. Nothing else says that a run is verified."""
        why_not = verification.why_unverified(self._state, mock=self._mock)
        return RunEnded(
            at=workflow.now(),
            status="succeeded",
            verified=why_not is None,
            reason=f"not verified: {why_not}" if why_not else None,
            result=self._state.result,
            findings=verification.findings(self._state, mock=self._mock),
        )
