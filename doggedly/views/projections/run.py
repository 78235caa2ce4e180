"""The one fold that turns a run's events into its view."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from doggedly.core.text import one_line
from doggedly.model import events as e
from doggedly.model.payloads.proof import Findings
from doggedly.model.views.run import GoalView, RunView

FOLD_VERSION = 2
"""Raise it when the fold changes: views that were cached under another version are folded afresh."""
_MAX_CAVEATS = 100


class _Fold:
    def __init__(self, view: RunView) -> None:
        self.view = view

    @cached_property
    def goals(self) -> dict[str, GoalView]:
        return {goal.id: goal for goal in self.view.goals}


_E = TypeVar("_E", bound=e.BaseEvent)
_RULES: dict[str, Callable[[_Fold, Any], None]] = {}


def _on(kind: type[_E]) -> Callable[[Callable[[_Fold, _E], None]], None]:
    return lambda rule: _RULES.update({kind.model_fields["type"].default: rule})


def _show(view: RunView, findings: Findings) -> None:
    view.proof, view.proof_tests, view.by_exit_code = findings.proof, findings.tests, findings.by_exit_code
    view.reviewed, view.caveats, view.test_changes = findings.reviewed, findings.caveats, findings.test_changes


@_on(e.RunStarted)
def _started(state: _Fold, event: e.RunStarted) -> None:
    view = state.view
    view.name, view.strategy, view.agent, view.tags = event.name, event.strategy, event.agent, event.tags
    view.mock, view.execution, view.started_at = event.mock, event.execution, view.started_at or event.at
    view.status, view.reason, view.ended_at, view.verified, view.bad_setup = "running", None, None, False, False
    view.result, view.questions, view.doing = None, [], {}
    _show(view, Findings())


@_on(e.RunPrepared)
def _prepared(state: _Fold, event: e.RunPrepared) -> None:
    view = state.view
    view.origin, view.commit = event.origin, event.origin.base
    view.branch = f"doggedly/{view.id}" if event.origin.is_git and not view.mock else None


@_on(e.RunForked)
def _forked(state: _Fold, event: e.RunForked) -> None:
    state.view.parents, state.view.commit = event.parents, event.commit


@_on(e.StatusChanged)
def _status(state: _Fold, event: e.StatusChanged) -> None:
    """A reset in Temporal opens an ended run again with no new start."""
    view = state.view
    view.status, view.reason, view.ended_at, view.verified = event.status, event.reason, None, False
    _show(view, Findings())


@_on(e.RunEnded)
def _ended(state: _Fold, event: e.RunEnded) -> None:
    view = state.view
    view.status, view.reason, view.ended_at, view.result = event.status, event.reason, event.at, event.result
    view.verified, view.bad_setup, view.questions, view.doing = event.verified, event.bad_setup, [], {}
    _show(view, event.findings or Findings())
    for goal in view.goals:
        if goal.status == "in_progress":
            goal.status = "pending"


@_on(e.GoalsPlanned)
def _planned(state: _Fold, event: e.GoalsPlanned) -> None:
    for goal in event.goals:
        state.goals.setdefault(goal.id, GoalView(**goal.model_dump()))
    state.view.goals = list(state.goals.values())


@_on(e.GoalChanged)
def _goal(state: _Fold, event: e.GoalChanged) -> None:
    if goal := state.goals.get(event.goal):
        goal.status, goal.attempts = event.status, event.attempts


@_on(e.SessionStarted)
def _session_started(state: _Fold, event: e.SessionStarted) -> None:
    state.view.sessions += not event.resumed
    state.view.doing[event.session] = event.label


@_on(e.UsageRecorded)
def _usage(state: _Fold, event: e.UsageRecorded) -> None:
    total, call = state.view.usage, event.usage
    total.tokens += call.tokens
    total.cached_tokens += call.cache_read_tokens
    if call.usd is None:
        total.unpriced_calls += 1
    else:
        total.unpriced_calls = max(0, total.unpriced_calls - event.settles)
        total.usd = round((total.usd or 0) + call.usd, 9)


@_on(e.SessionEnded)
def _session_ended(state: _Fold, event: e.SessionEnded) -> None:
    state.view.doing.pop(event.session, None)
    if event.commit and event.goal and (goal := state.goals.get(event.goal)):
        goal.commit = event.commit


@_on(e.CheckStarted)
def _check_started(state: _Fold, event: e.CheckStarted) -> None:
    where = {
        "baseline": " at the start" if state.view.parents else " on the base commit",
        "final": " in a clean checkout",
    }.get(event.stage, "")
    if event.stage != "on_demand":
        state.view.doing[f"{event.gate}@{event.commit}"] = f"check {event.gate}{where}"


@_on(e.CheckEnded)
def _check_ended(state: _Fold, event: e.CheckEnded) -> None:
    state.view.doing.pop(f"{event.verdict.gate}@{event.verdict.commit}", None)


@_on(e.WorkAccepted)
def _accepted(state: _Fold, event: e.WorkAccepted) -> None:
    view = state.view
    view.commit = event.commit
    if report := event.report:
        idle = f"The agent found nothing to do for {event.goal or 'the task'}: {one_line(report.summary, 300)}"
        added = [idle] * (report.outcome == "nothing_to_do") + report.caveats
        view.agent_caveats = list(dict.fromkeys(view.agent_caveats + added))[:_MAX_CAVEATS]


@_on(e.QuestionAsked)
def _asked(state: _Fold, event: e.QuestionAsked) -> None:
    state.view.questions = [*(q for q in state.view.questions if q.id != event.question.id), event.question]


@_on(e.QuestionAnswered)
def _answered(state: _Fold, event: e.QuestionAnswered) -> None:
    state.view.questions = [q for q in state.view.questions if q.id != event.answer.question]


@_on(e.QuestionClosed)
def _closed(state: _Fold, event: e.QuestionClosed) -> None:
    state.view.questions = [q for q in state.view.questions if q.id != event.question]


@_on(e.PhasesPlanned)
def _phases(state: _Fold, event: e.PhasesPlanned) -> None:
    state.view.phases = list(dict.fromkeys([*state.view.phases, *event.names]))


@_on(e.PhaseStarted)
def _phase(state: _Fold, event: e.PhaseStarted) -> None:
    view = state.view
    view.phase, view.phases = event.name, list(dict.fromkeys([*view.phases, event.name]))[-100:]


@_on(e.StateEntered)
def _state(state: _Fold, event: e.StateEntered) -> None:
    state.view.state = event.state


FOLDED_TYPES = frozenset(_RULES)
"""The types that change a view. A reader need not load the others."""


def fold(view: RunView, events: Iterable[e.Event]) -> RunView:
    """Brings `view` up to date, in place, with the events that follow its cursor."""
    state = _Fold(view)
    for event in events:
        if rule := _RULES.get(event.type):
            rule(state, event)
        view.cursor = event.cursor
    groups = {goal.parent_id for goal in view.goals}
    leaves = [goal.status for goal in view.goals if goal.id not in groups]
    view.goals_done, view.goals_total = leaves.count("done"), len(leaves)
    return view
