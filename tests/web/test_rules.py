"""The timeline of a run, and its rows."""

from datetime import timedelta
from importlib.resources import files
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.model import events as e
from doggedly.model.agents import Step, StepType, Usage
from doggedly.model.views.run import RunView
from doggedly.model.views.timeline import Timeline
from doggedly.views.drawing.runs import run_figure
from doggedly.views.projections.run import fold
from doggedly.views.projections.timeline import MAX_POINTS, TIMELINE_TYPES, fold_timeline
from doggedly.views.transcript import PREVIEW_CHARS, row_of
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
