"""The one wording of how a run ended, for the command line, notifications, Slack, the dashboard and the report."""

from collections.abc import Sequence

from doggedly.core.text import counted, one_line
from doggedly.model.events import RunEnded
from doggedly.model.payloads.notifications import Outcome
from doggedly.model.payloads.proof import Findings, ProofKind
from doggedly.model.views.run import RunSummary, RunView

_SHOWS: dict[ProofKind, str] = {
    "fixed": "what failed before now passes",
    "new_tests": "new tests show the change",
    "nothing_broke": "nothing broke, but no check shows the new behaviour",
}
PROOF_TESTS: dict[ProofKind | None, str] = {
    "fixed": "Failed on the base commit, and passing now",
    "new_tests": "Added by the run, failing on the base's code, and passing now",
}
BY_EXIT_CODE = "Judged only by exit code, and not test by test"
NOT_REVIEWED = "Not reviewed: no judge has held the diff against the request."
_NAMED = 3
_CAVEATS = 10


def outcome(run: RunSummary | Outcome, *, brief: bool = False) -> str:
    """The headline. It holds no text of an agent's or a user's. `brief` is for a column or a badge."""
    text: str = "pausing" if isinstance(run, RunSummary) and run.pausing else run.status
    if run.status == "succeeded":
        text = ("" if brief else "succeeded, ") + ("verified" if run.verified else "not verified")
    if run.proof:
        text += f": {run.proof.replace('_', ' ') if brief else _SHOWS[run.proof]}"
    if run.by_exit_code:
        text += ", by exit code" if brief else f"; {counted(len(run.by_exit_code), 'check')} judged only by exit code"
    if run.reviewed is False and not brief:
        text += "; not reviewed"
    return f"{text} (mock)" if isinstance(run, RunSummary) and run.mock else text


def outcome_of(ended: RunEnded) -> Outcome:
    found = (ended.findings or Findings()).model_dump(include={"proof", "by_exit_code", "reviewed"})
    return Outcome(status=ended.status, verified=ended.verified, reason=ended.reason, **found)


def explanation(view: RunView) -> str:
    """Why a run stands as it does. For one that succeeded, why it is or is not verified."""
    if view.pausing:
        return "It pauses once its sessions are set aside and its checks have finished."
    if view.status != "succeeded":
        return view.reason or ""
    if view.mock:
        return "No agent and no check really ran, and nothing was delivered."
    if view.verified:
        return f"Doggedly ran your checks itself on {(view.commit or '')[:8]}, and they passed."
    doubt = (view.reason or "no check of yours vouches for the work").removeprefix("not verified: ")
    return f"{doubt[:1].upper()}{doubt[1:].rstrip('.')}."


def evidence(view: RunView) -> list[str]:
    """The tests and commands behind the headline, a line each."""
    lists = [(PROOF_TESTS.get(view.proof), view.proof_tests), (BY_EXIT_CODE, view.by_exit_code)]
    return [f"{title}: {_first(names)}" for title, names in lists if title and names]


def caveats(view: RunView) -> list[str]:
    """What to know before merging, a line each. The report has more room."""
    changes = [
        f"Original tests were changed, {'with' if change.approved else 'without'} approval: {change.explanation}"
        for change in view.test_changes
    ]
    lines = list(dict.fromkeys(one_line(text, 500) for text in (*view.caveats, *changes, *view.agent_caveats)))
    if len(lines) > _CAVEATS:
        return [*lines[:_CAVEATS], f"There are more: doggedly export {view.id} --format md"]
    return lines


def remarks(view: RunView) -> list[str]:
    """The evidence and the caveats, for a message in plain text."""
    return [*evidence(view), *(f"Caveat: {text}" for text in caveats(view))]


def _first(names: Sequence[str]) -> str:
    listed = ", ".join(one_line(name, 120) for name in names[:_NAMED])
    return f"{listed}, and more" if len(names) > _NAMED else listed
