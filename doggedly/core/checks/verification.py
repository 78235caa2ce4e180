"""Whether a run is verified, and what that shows."""

import hashlib
from collections.abc import Collection, Sequence

from doggedly.core.text import clip, headline
from doggedly.model.payloads.proof import AgentReport, Findings, ProofKind, TestChange
from doggedly.model.payloads.requests import Gate
from doggedly.model.payloads.run import Proof, RunState
from doggedly.model.payloads.verdicts import Verdict

_LISTED = 20


def proof_of(commit: str, found: Sequence[tuple[Gate, Verdict]], red_at_base: Collection[str]) -> Proof:
    """The proof of a commit, from the final verdicts of the user's own checks.

    A validator with `on_fail: continue` only advises, unless there is no other kind. An opinion, a count
    of goals or commits and an untouched path say nothing of whether the work works.
    """
    vouching = [(gate, verdict) for gate, verdict in found if gate.validator.vouches]
    counted = [(gate, verdict) for gate, verdict in vouching if gate.validator.on_fail != "continue"] or vouching
    if not (counted and all(verdict.passed for _, verdict in counted)):
        return Proof(commit=commit, verified=False)
    fixed = [test for _, verdict in counted for test in verdict.fixed]
    fixed += [v.command or gate.id for gate, v in counted if gate.id in red_at_base and not gate.validator.suite]
    new = [test for _, verdict in counted for test in verdict.new_tests]
    kind: ProofKind = "nothing_broke"
    if fixed:
        kind = "fixed"
    elif new:
        kind = "new_tests"
    return Proof(
        commit=commit,
        verified=True,
        kind=kind,
        tests=_some(fixed or new),
        by_exit_code=_some([v.command for gate, v in counted if v.by_exit_code or gate.validator.by_exit_code]),
        doubts=_some([doubt for _, verdict in counted for doubt in verdict.doubts]),
    )


def is_proven(state: RunState) -> bool:
    """Whether the head has been through the final gates."""
    return state.proof is not None and state.proof.commit == state.head


def why_unproven(state: RunState, *, mock: bool) -> str | None:
    """Why the run is unverified, where no later decision of a person or of the judge could change that."""
    if mock:
        return "this was a mock run"
    if state.overridden:
        return "a person accepted work that had failed"
    if not (state.proof and state.proof.verified and state.proof.commit == state.head):
        return "no check of yours vouches for the work"
    if state.conclusion and not (state.conclusion.changed or state.kept_outputs):
        return "the run changed nothing"
    return None


def why_unverified(state: RunState, *, mock: bool) -> str | None:
    """Why the run is unverified, or None if it is verified. Nothing else decides that."""
    if why := why_unproven(state, mock=mock):
        return why
    if undecided_changes(state):
        return "original tests were changed, and no person has approved that"
    if open_doubts(state):
        return "the work may pass by a shortcut, and no person has approved it"
    return None


def undecided_changes(state: RunState) -> list[TestChange]:
    return [change for change in state.test_changes if not change.approved]


def open_doubts(state: RunState) -> list[str]:
    if not (state.proof and state.conclusion):
        return []
    return [doubt for doubt in state.proof.doubts if doubt not in state.conclusion.settled_doubts]


def findings(state: RunState, *, mock: bool) -> Findings:
    found, proof, conclusion = Findings(test_changes=state.test_changes), state.proof, state.conclusion
    if conclusion:
        found.reviewed = conclusion.reviewed
        found.caveats = [*conclusion.caveats, *(f"Possibly a shortcut: {doubt}" for doubt in open_doubts(state))]
    if proof and not why_unverified(state, mock=mock):
        found.proof, found.tests, found.by_exit_code = proof.kind, proof.tests, proof.by_exit_code
    return found


def with_earlier(report: AgentReport | None, earlier: AgentReport | None) -> AgentReport | None:
    """A report, filled in from the earlier session's.

    A later session goes on from an earlier one's files, and need not explain them again.
    """
    if not (report and earlier):
        return report or earlier
    kept = {key: getattr(earlier, key) for key in ("test_changes", "commit_message") if not getattr(report, key)}
    return report.model_copy(update=kept)


def commit_message(title: str, report: AgentReport | None, run: str) -> str:
    """The commit message, in the agent's words. Last words that are no report, such as "Done.", are not used."""
    text = title
    if report and report.commit_message.strip():
        text = report.commit_message.strip()
    elif report and report.outcome:
        text = f"{title}\n\n{report.summary}".strip()
    return f"{clip(text, 4000)}\n\nDoggedly-Run: {run}"


def merge_key(ours: str, theirs: str, message: str) -> str:
    """Names the squash of `theirs` onto `ours`."""
    return hashlib.sha256(f"{ours} {theirs} {message}".encode(errors="replace")).hexdigest()[:24]


def _some(texts: Sequence[str]) -> list[str]:
    return [headline(text, 400) for text in dict.fromkeys(texts)][:_LISTED]
