from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.model import events as e
from doggedly.model.agents import Usage
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.views.run import RunView, UsageView
from doggedly.views.projections.run import VIEW_TYPES, fold
from doggedly.views.projections.timeline import TIMELINE_TYPES
from tests.support.events import AT, EVENTS, ORIGIN

START = e.RunStarted(at=AT, name="Job")
SESSION = e.SessionStarted(at=AT, session="s", role="worker", label="Work", agent="mock", commit="base")
ASKED = e.QuestionAsked(at=AT, question=Question(id="q", text="Well?"))


def view_of(*events):
    return fold(RunView(id="r"), events)


def test_a_run_from_start_to_end():
    goals = [e.PlannedGoal(id="top"), *(e.PlannedGoal(id=id, parent_id="top") for id in "ab")]
    planned = e.GoalsPlanned(at=AT, goals=goals)
    view = view_of(START, e.RunPrepared(at=AT, origin=ORIGIN), planned, SESSION, ASKED, ASKED)
    assert (view.branch, view.commit, view.doing, len(view.questions)) == ("doggedly/r", "base", {"s": "Work"}, 1)
    middle = [
        SESSION.model_copy(update={"resumed": True}),
        e.QuestionAnswered(at=AT, answer=Answer(question="q", choice="yes")),
        e.SessionEnded(at=AT, session="s", outcome="completed", goal="a", commit="c1"),
        *(e.CheckStarted(at=AT, gate=gate, stage="final", commit="c1") for gate in ("lint", "tests")),
        e.CheckEnded(at=AT, stage="final", verdict=Verdict(gate="lint", commit="c1", passed=True)),
        e.WorkAccepted(at=AT, commit="c1"),
        e.GoalChanged(at=AT, goal="a", status="done", attempts=1),
        e.GoalChanged(at=AT, goal="b", status="in_progress", attempts=1),
        planned,
    ]
    fold(view, middle)
    assert (view.sessions, view.questions, [*view.doing.values()]) == (1, [], ["check tests in a clean checkout"])
    assert (view.commit, view.goals[1].commit, view.goals_done, view.goals_total) == ("c1", "c1", 1, 2)
    fold(view, [e.RunEnded(at=AT, status="stopped")])
    assert (view.ended, view.doing, [goal.status for goal in view.goals]) == (True, {}, ["pending", "done", "pending"])


def test_a_run_that_opens_again_is_not_verified_and_has_nothing_left_in_flight():
    ended = e.RunEnded(at=AT, status="succeeded", verified=True)
    for opening in (START, e.StatusChanged(at=AT, status="running")):
        view = view_of(START, ended, opening)
        assert (view.ended, view.ended_at, view.verified) == (False, None, False)
    view = view_of(START, SESSION, ASKED, START)
    assert (view.doing, view.questions, view.sessions) == ({}, [], 1)


def test_an_unknown_price_is_never_zero():
    unpriced = e.UsageRecorded(at=AT, session="s", usage=Usage(input_tokens=2, cache_read_tokens=50))
    priced = e.UsageRecorded(at=AT, session="s", usage=Usage(output_tokens=1, usd=0.1))
    assert view_of(unpriced).usage.usd is None
    assert view_of(unpriced, *[priced] * 3).usage == UsageView(usd=0.3, tokens=5, cached_tokens=50, unpriced_calls=1)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(EVENTS, min_size=5, max_size=25), st.integers(0, 25))
def test_folding_in_two_parts_through_json_changes_nothing(events, cut):
    first = view_of(*events[:cut]).model_dump_json(exclude_defaults=True)
    assert fold(RunView.model_validate_json(first), events[cut:]) == view_of(*events)


def test_every_event_is_projected_or_known_to_show_only_in_the_transcript():
    types = {kind.model_fields["type"].default for kind in get_args(get_args(e.Event)[0])}
    assert types - VIEW_TYPES - TIMELINE_TYPES == {
        "budget.threshold",
        "run.delayed",
        "sandbox.chosen",
        "command",
        "setup.ran",
        "message",
        "notice",
        "permission",
        "progress.noted",
        "session.nudged",
        "step",
    }
