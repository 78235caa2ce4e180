"""The replies to the slash command."""

from collections.abc import Sequence

from doggedly.core.text import one_line
from doggedly.model.views.run import RunSummary, RunView
from doggedly.views.outcome import outcome, remarks
from doggedly.views.slack.blocks import Json, message, note, question_blocks
from doggedly.views.wording import cost

LISTED = 15


def latest_runs(runs: Sequence[RunSummary]) -> Json:
    return note("The latest runs" if runs else "There are no runs yet.", *map(_line, runs))


def one_run(run: RunView) -> Json:
    """A run's status, with the buttons of its first open question."""
    more = f"{len(run.questions)} questions are open. The first:" if len(run.questions) > 1 else None
    reason = None if run.questions else run.reason and one_line(run.reason, 500)
    branch = run.branch and f"Branch: {run.branch}"
    blocks = note(_line(run), one_line(run.name), reason, *remarks(run), branch, more)["blocks"]
    return message(_line(run), *blocks, *(question_blocks(run.id, run.questions[0]) if run.questions else []))


def _line(run: RunSummary) -> str:
    return f"{run.id}: {outcome(run)}, {run.goals_done} of {run.goals_total} goals, cost {cost(run.usage)}"
