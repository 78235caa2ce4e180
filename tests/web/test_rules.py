"""The timeline of a run, and its rows."""

from datetime import timedelta
from importlib.resources import files
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.activities.agents.custom.lines import parse_jsonl
from doggedly.model import events as e
from doggedly.model.agents import Step, StepType, Usage
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.views.run import RunView
from doggedly.model.views.timeline import Timeline
from doggedly.views.drawing.runs import run_figure
from doggedly.views.outcome import outcome
from doggedly.views.projections.run import fold
from doggedly.views.projections.spans import spans
from doggedly.views.projections.timeline import MAX_POINTS, TIMELINE_TYPES, fold_timeline
from doggedly.views.transcript import PREVIEW_CHARS, ResultTitles, row_of
from doggedly.views.wording import ASLEEP
from tests.support.events import AT, EVENTS

_ID = st.sampled_from("abc")
_ANY = EVENTS | st.one_of(
    st.builds(e.StateEntered, at=st.just(AT), state=_ID, visit=st.just(1), by=_ID),
    st.builds(e.AttemptRejected, at=st.just(AT), goal=_ID, attempt=st.integers(1, 2), commit=_ID, reason=_ID),
    st.builds(lambda session, goal: begin(session, goal=goal), _ID, _ID),
)
_KEYS = st.sampled_from(["text", "input", "command", "path", "output", "content", "diffs", "old_string", "new_string"])
_JSON = st.recursive(
    st.none() | st.integers() | st.text(), lambda v: st.lists(v) | st.dictionaries(_KEYS, v), max_leaves=5
)


def begin(session, role="worker", **fields):
    return e.SessionStarted(at=AT, session=session, role=role, label=session, agent="x", commit="c", **fields)


def numbered(events):
    return [event.model_copy(update={"cursor": n}) for n, event in enumerate(events, 1)]


def row(type, tool=None, **content):
    return row_of(e.StepRecorded(at=AT, session="s", step=Step(type=type, tool_name=tool, content=content)))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(_ANY, max_size=25), st.integers(0, 25))
def test_a_snapshot_and_the_handled_types_give_the_same_timeline(events, cut):
    events = numbered(events)
    stored = fold_timeline(Timeline(), events[:cut]).model_dump_json(exclude_defaults=True)
    resumed = fold_timeline(
        Timeline.model_validate_json(stored), (each for each in events[cut:] if each.type in TIMELINE_TYPES)
    )
    whole = fold_timeline(Timeline(), events)
    assert resumed.model_dump(exclude={"cursor"}) == whole.model_dump(exclude={"cursor"})
    assert sorted(session for visit in whole.visits for session in visit.sessions) == sorted(whole.sessions)


def test_an_attempt_holds_its_crashes_and_its_critic_but_not_a_fresh_count():
    rejected = e.AttemptRejected(at=AT, goal="g", attempt=1, commit="c", reason="no")
    events = [begin("a", goal="g"), begin("a", goal="g", resumed=True), begin("b", "critic", goal="g"), rejected]
    visits = fold_timeline(Timeline(), numbered([*events, begin("c", "judge", goal="g"), begin("d", goal="g")])).visits
    assert [(visit.sessions, visit.outcome) for visit in visits] == [(["a", "b", "c"], "rejected"), (["d"], "")]


def test_spend_is_thinned_evenly_and_keeps_its_total():
    calls = [e.UsageRecorded(at=AT + timedelta(seconds=n), session="s", usage=Usage(usd=1)) for n in range(5000)]
    spend = [point.usd for point in fold_timeline(Timeline(), calls).spend]
    assert (spend[0], spend[-1], len(spend) <= MAX_POINTS) == (1, 5000, True)
    assert max(later - earlier for earlier, later in pairwise(spend)) <= 100


def test_phases_overlap_in_a_pipeline():
    planned = e.PhasesPlanned(at=AT, names=["Read", "Review", "Verify", "Fix"])
    events = [planned, e.PhaseStarted(at=AT, name="Review"), begin("a", phase="Review"), begin("b", phase="Verify")]
    kind, _, statuses = run_figure(fold(RunView(id="r"), events), fold_timeline(Timeline(), numbered(events)), None)
    assert (kind, [each.status for each in statuses.values()]) == ("phases", ["done", "active", "active", "pending"])


@pytest.mark.parametrize(
    ("content", "title", "text"),
    [
        ({"command": "make", "input": {"command": "make", "timeout": 5}}, "make", ""),
        ({"input": "a\nb"}, "a b", "a\nb"),
        ({"input": {"file_path": "/h/runs/r/lanes/0/a.py", "old_string": "x", "new_string": "y"}}, "a.py", "-x\n+y"),
        ({"input": {"pattern": "def", "path": "src"}}, "def", "path: src"),
    ],
)
def test_tool_calls_are_readable(content, title, text):
    found = row("tool_call", "Tool", **content)
    assert (found.title, found.text) == (title, text)


@settings(derandomize=True, deadline=None)
@given(st.from_type(StepType), st.dictionaries(_KEYS, _JSON))
def test_any_step_makes_a_short_plain_row(type, content):
    found = row(type, **content)
    assert len(found.text) <= PREVIEW_CHARS
    assert not set(found.title + found.text) & set("\x00\x07\x1b\r\u202e")


def test_the_page_words_a_stack_that_is_down_as_the_command_line_does():
    assert f'ASLEEP = "{ASLEEP}"' in (files("doggedly.web") / "static/js/format.js").read_text(encoding="utf-8")


def test_a_phase_whose_calls_all_failed_has_failed():
    events = [e.PhasesPlanned(at=AT, names=["Bad", "Mixed", "Retried"])]
    for session, phase, ending in [
        ("a", "Bad", "errored"),
        ("b", "Mixed", "timeout"),
        ("c", "Mixed", "completed"),
        ("d", "Retried", "spinning"),
        ("d.2", "Retried", "completed"),
    ]:
        events += [begin(session, phase=phase), e.SessionEnded(at=AT, session=session, outcome=ending)]
    *_, statuses = run_figure(fold(RunView(id="r"), events), fold_timeline(Timeline(), numbered(events)), None)
    found = [(each.status, each.note) for each in statuses.values()]
    assert found == [("failed", "1 failed"), ("done", "1 failed"), ("done", "")]


def test_a_failure_stands_until_its_own_goal_is_past_it():
    def check(goal, passed):
        return e.CheckEnded(at=AT, stage="attempt", goal=goal, verdict=Verdict(gate="t", commit="c", passed=passed))

    def red(*events):
        return [each.goal for each in fold_timeline(Timeline(), numbered(events)).red]

    excused = e.WorkAccepted(at=AT, commit="c", goal="a", red=["t"])
    assert red(check("a", False), check("b", True)) == ["a"]
    assert red(check("a", False), check("a", True)) == red(check("a", False), excused, check("b", True)) == []
    assert red(check("a", False), excused) == [None]


def test_a_pause_shows_until_it_holds_or_is_lifted():
    pause, resume = (e.OrderGiven(at=AT, kind=kind) for kind in ("pause", "resume"))
    held = e.StatusChanged(at=AT, status="paused")
    found = [outcome(fold(RunView(id="r"), events)) for events in ([pause], [pause, resume], [pause, held, pause])]
    assert found == ["pausing", "running", "paused"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(_ANY, st.integers(0, 9)), max_size=20))
def test_the_spans_leave_no_second_out(timed):
    events, now = [e.RunStarted(at=AT, name="n")], AT
    for event, seconds in timed:
        now += timedelta(seconds=seconds)
        events.append(event.model_copy(update={"at": now}))
    found = spans([*events, e.RunEnded(at=now, status="failed")], now)
    for moment in (AT + timedelta(seconds=n + 0.5) for n in range(int((now - AT).total_seconds()))):
        assert any(span.started_at < moment < span.ended_at for span in found)


def test_a_result_that_does_not_follow_its_call_names_it():
    def step(type, call, **content):
        return e.StepRecorded(at=AT, session="s", step=Step(type=type, tool_name="Bash", call_id=call, content=content))

    lines = [f'{{"type": "tool_call", "tool_name": "Bash", "call_id": {n}, "content": "make {n}"}}' for n in (1, 2)]
    calls = [e.StepRecorded(at=AT, session="s", step=parse_jsonl(line)[0]) for line in lines]
    events = [
        *calls,
        step("observation", "1", output="x"),
        step("tool_call", "3"),
        step("observation", "3", output="y"),
    ]
    titles = [row.title for row in ResultTitles().rows_of(events) if row.kind == "result"]
    assert titles == ["result of Bash make 1", ""]
