"""The sections with which a run's report opens: what was done, the caveats, and the proof."""

from collections.abc import Sequence

from doggedly.core.text import escaped
from doggedly.model.payloads.proof import AgentReport, TestChange
from doggedly.model.views.run import RunView
from doggedly.views.outcome import BY_EXIT_CODE, NOT_REVIEWED, PROOF_TESTS
from doggedly.views.report.markdown import bullets, line, passage

Reports = Sequence[tuple[str | None, AgentReport]]
"""Of accepted work, each with its goal."""

_TOLD_IN_FULL = 5
_LABELS = {"nothing_to_do": "found nothing to do", "blocked": "was blocked", None: "gave no report"}


def what_was_done(reports: Reports) -> list[str]:
    told = list(dict.fromkeys((goal, one.outcome, one.summary) for goal, one in reports if one.summary or one.outcome))
    parts, items = list[str](), list[str]()
    for goal, outcome, summary in told:
        note = f"**The agent {_LABELS[outcome]}.**" if outcome in _LABELS else ""
        if outcome is None:
            note += " Its last words:"
        heading = " ".join(filter(None, [f"Goal {escaped(goal)}:" if goal and len(told) > 1 else "", note]))
        parts += filter(None, [heading, passage(summary, 2000)])
        items.append(f"{heading} {line(summary, 300)}".strip())
    return parts if len(told) <= _TOLD_IN_FULL else bullets(items)


def caveats(view: RunView, reports: Reports) -> list[str]:
    several = len({goal for goal, _ in reports}) > 1
    items = [line(text, 500) for text in view.caveats]
    items += map(_test_change, view.test_changes)
    for goal, report in reports:
        items += [(f"Goal {escaped(goal)}: " if goal and several else "") + line(text, 500) for text in report.caveats]
    return bullets(list(dict.fromkeys(items)))


def proof(view: RunView) -> list[str]:
    parts = []
    for title, names in ((PROOF_TESTS.get(view.proof), view.proof_tests), (BY_EXIT_CODE, view.by_exit_code)):
        if title and names:
            parts += [f"{title}:", *bullets([line(name, 400) for name in names])]
    reviews = {True: ["A judge has held the diff against the request."], False: [NOT_REVIEWED], None: []}
    return parts + reviews[view.reviewed]


def _test_change(change: TestChange) -> str:
    decided = "a person approved that" if change.approved else "nobody has approved that"
    return (
        f"**Original tests were changed, and {decided}.** The agent's reason: {escaped(change.explanation, 1000)} "
        f"({escaped(change.gate)} on {escaped(change.commit[:8])}: {escaped(change.summary, 500)})"
    )
