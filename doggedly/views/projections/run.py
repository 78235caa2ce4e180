"""The projection of a run's events into its `RunView`."""

from collections.abc import Iterable
from functools import cached_property

from doggedly.core.text import one_line
from doggedly.model import events as e
from doggedly.model.payloads.proof import Findings
from doggedly.model.views.run import GoalView, RunView
from doggedly.views.projections.handlers import EventHandlers

VIEW_VERSION = 3
"""Raise this when a handler changes: a snapshot of another version is rebuilt from the events."""
_MAX_CAVEATS = 100


class _Fold:
    def __init__(self, view: RunView) -> None:
        self.view = view

    @cached_property
    def goals(self) -> dict[str, GoalView]:
        return {goal.id: goal for goal in self.view.goals}


_handlers = EventHandlers[_Fold]()


def check_key(gate: str, commit: str) -> str:
    """A running check's key in `RunView.doing`. The other keys there are the ids of sessions."""
    return f"{gate}@{commit}"


def running_checks(view: RunView) -> list[str]:
    """The labels of the checks that are running."""
    return [label for key, label in view.doing.items() if "@" in key]


def running_sessions(view: RunView) -> dict[str, str]:
    """The labels of the sessions that are running, by id."""
    return {key: label for key, label in view.doing.items() if key.startswith("sess-") and "@" not in key}


def _set_findings(view: RunView, findings: Findings) -> None:
    view.proof = findings.proof
    view.proof_tests = findings.tests
    view.by_exit_code = findings.by_exit_code
    view.reviewed = findings.reviewed
    view.caveats = findings.caveats
    view.test_changes = findings.test_changes


@_handlers.on(e.RunStarted)
def _started(state: _Fold, event: e.RunStarted) -> None:
    view = state.view
    view.name = event.name
    view.strategy = event.strategy
    view.agent = event.agent
    view.tags = event.tags
    view.mock = event.mock
    view.execution = event.execution
    view.started_at = view.started_at or event.at
    view.status = "running"
    view.pausing = False
    view.reason = None
    view.ended_at = None
    view.verified = False
    view.bad_setup = False
    view.result = None
    view.questions = []
    view.doing = {}
    _set_findings(view, Findings())


@_handlers.on(e.RunPrepared)
def _prepared(state: _Fold, event: e.RunPrepared) -> None:
    view = state.view
    view.origin, view.commit = event.origin, event.origin.base
    view.branch = f"doggedly/{view.id}" if event.origin.is_git and not view.mock else None


@_handlers.on(e.RunForked)
def _forked(state: _Fold, event: e.RunForked) -> None:
    state.view.parents, state.view.commit = event.parents, event.commit


@_handlers.on(e.RunFollowedUp)
def _followed_up(state: _Fold, event: e.RunFollowedUp) -> None:
    state.view.commit = event.commit


@_handlers.on(e.BaseMoved)
def _base_moved(state: _Fold, event: e.BaseMoved) -> None:
    if origin := state.view.origin:
        state.view.origin = origin.model_copy(update={"base": event.base, "branch": event.branch})


@_handlers.on(e.CommitsSigned)
def _signed(state: _Fold, event: e.CommitsSigned) -> None:
    state.view.commit = event.commit


@_handlers.on(e.PullRequestChanged)
def _pull_request(state: _Fold, event: e.PullRequestChanged) -> None:
    state.view.pull_request, state.view.pull_request_state = event.url, event.state
    state.view.pull_request_problem = None


@_handlers.on(e.PullRequestNoted)
def _pull_request_noted(state: _Fold, event: e.PullRequestNoted) -> None:
    state.view.pull_request_problem = event.text if event.is_warning else None


@_handlers.on(e.StatusChanged)
def _status(state: _Fold, event: e.StatusChanged) -> None:
    """A reset in Temporal opens an ended run again with no new start."""
    view = state.view
    view.status = event.status
    view.pausing &= event.status != "paused"
    view.reason = event.reason
    view.ended_at = None
    view.verified = False
    _set_findings(view, Findings())


@_handlers.on(e.RunEnded)
def _ended(state: _Fold, event: e.RunEnded) -> None:
    view = state.view
    view.status = event.status
    view.reason = event.reason
    view.pausing = False
    view.ended_at = event.at
    view.result = event.result
    view.verified = event.verified
    view.bad_setup = event.bad_setup
    view.questions = []
    view.doing = {}
    _set_findings(view, event.findings or Findings())
    for goal in view.goals:
        if goal.status == "in_progress":
            goal.status = "pending"


@_handlers.on(e.OrderGiven)
def _order(state: _Fold, event: e.OrderGiven) -> None:
    if event.kind in ("pause", "resume"):
        state.view.pausing = event.kind == "pause" and state.view.status != "paused" and not state.view.ended


@_handlers.on(e.GoalsPlanned)
def _planned(state: _Fold, event: e.GoalsPlanned) -> None:
    for goal in event.goals:
        state.goals.setdefault(goal.id, GoalView(**goal.model_dump()))
    state.view.goals = list(state.goals.values())


@_handlers.on(e.GoalChanged)
def _goal(state: _Fold, event: e.GoalChanged) -> None:
    if goal := state.goals.get(event.goal):
        goal.status, goal.attempts = event.status, event.attempts


@_handlers.on(e.SessionStarted)
def _session_started(state: _Fold, event: e.SessionStarted) -> None:
    if not event.resumed:
        state.view.sessions += 1
    state.view.doing[event.session] = event.label


@_handlers.on(e.UsageRecorded)
def _usage(state: _Fold, event: e.UsageRecorded) -> None:
    total, call = state.view.usage, event.usage
    total.tokens += call.tokens
    total.cached_tokens += call.cache_read_tokens
    if call.usd is None:
        total.unpriced_calls += 1
    else:
        total.unpriced_calls = max(0, total.unpriced_calls - event.settles)
        total.usd = round((total.usd or 0) + call.usd, 9)


@_handlers.on(e.SessionEnded)
def _session_ended(state: _Fold, event: e.SessionEnded) -> None:
    state.view.doing.pop(event.session, None)
    if event.commit and event.goal and (goal := state.goals.get(event.goal)):
        goal.commit = event.commit


@_handlers.on(e.CheckStarted)
def _check_started(state: _Fold, event: e.CheckStarted) -> None:
    where = {
        "baseline": " at the start" if state.view.parents else " on the base commit",
        "final": " in a clean checkout",
    }.get(event.stage, "")
    if event.stage != "on_demand":
        state.view.doing[check_key(event.gate, event.commit)] = f"check {event.gate}{where}"


@_handlers.on(e.CheckEnded)
def _check_ended(state: _Fold, event: e.CheckEnded) -> None:
    state.view.doing.pop(check_key(event.verdict.gate, event.verdict.commit), None)


@_handlers.on(e.WorkAccepted)
def _accepted(state: _Fold, event: e.WorkAccepted) -> None:
    view = state.view
    view.commit = event.commit
    if report := event.report:
        idle = f"The agent found nothing to do for {event.goal or 'the task'}: {one_line(report.summary, 300)}"
        added = [idle, *report.caveats] if report.outcome == "nothing_to_do" else report.caveats
        view.agent_caveats = list(dict.fromkeys(view.agent_caveats + added))[:_MAX_CAVEATS]


@_handlers.on(e.QuestionAsked)
def _asked(state: _Fold, event: e.QuestionAsked) -> None:
    state.view.questions = [*(q for q in state.view.questions if q.id != event.question.id), event.question]


@_handlers.on(e.QuestionAnswered)
def _answered(state: _Fold, event: e.QuestionAnswered) -> None:
    state.view.questions = [q for q in state.view.questions if q.id != event.answer.question]


@_handlers.on(e.QuestionClosed)
def _closed(state: _Fold, event: e.QuestionClosed) -> None:
    state.view.questions = [q for q in state.view.questions if q.id != event.question]


@_handlers.on(e.PhasesPlanned)
def _phases(state: _Fold, event: e.PhasesPlanned) -> None:
    state.view.phases = list(dict.fromkeys([*state.view.phases, *event.names]))


@_handlers.on(e.PhaseStarted)
def _phase(state: _Fold, event: e.PhaseStarted) -> None:
    view = state.view
    view.phase = event.name
    view.phases = list(dict.fromkeys([*view.phases, event.name]))[-100:]


@_handlers.on(e.StateEntered)
def _state(state: _Fold, event: e.StateEntered) -> None:
    state.view.state = event.state


VIEW_TYPES = _handlers.types()


def fold(view: RunView, events: Iterable[e.Event]) -> RunView:
    """Brings `view` up to date, in place, with the events that follow its cursor."""
    state = _Fold(view)
    for event in events:
        _handlers.dispatch(state, event)
        view.cursor = event.cursor
    groups = {goal.parent_id for goal in view.goals}
    leaves = [goal.status for goal in view.goals if goal.id not in groups]
    view.goals_done = leaves.count("done")
    view.goals_total = len(leaves)
    return view
