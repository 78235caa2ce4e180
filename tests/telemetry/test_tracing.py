from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.model import events as e
from doggedly.model.agents import Step
from doggedly.model.views.telemetry import Caller, Trace
from doggedly.telemetry.spans import MAX_OPEN_CALLS, Tracer
from tests.support.events import AT, EVENTS

STARTED = e.RunStarted(at=AT, name="Fix it", execution="first", caller=Caller(at=AT))
SESSION = e.SessionStarted(at=AT, session="a", role="worker", label="", agent="codex", commit="c")
ENDED = e.RunEnded(at=AT, status="succeeded")


def step(type, call=None, **content):
    return e.StepRecorded(at=AT, session="a", step=Step(type=type, tool_name=call, call_id=call, content=content))


def numbered(events):
    """One a second."""
    return [x.model_copy(update={"cursor": n, "at": AT + timedelta(seconds=n)}) for n, x in enumerate(events, 1)]


def traced(events, trace=None):
    tracer = Tracer("run", trace or Trace())
    tracer.see(events)
    return tracer


def outline(events, start):
    return [
        (span.name, (span.end - span.start).seconds, span.attributes.get("doggedly.outcome"), span.error is not None)
        for span in traced(numbered([STARTED, *events, ENDED])).spans
        if span.name.startswith(start)
    ]


STEPS = st.builds(step, st.sampled_from(["tool_call", "observation"]), st.sampled_from([None, "1", "2"]))


@settings(derandomize=True, deadline=None)
@given(st.booleans(), st.lists(EVENTS | STEPS | st.just(STARTED), max_size=25))
def test_any_events_make_one_tree_and_the_same_one_however_they_are_batched(bare, between):
    events = numbered([STARTED.model_copy(update={"caller": None}) if bare else STARTED, *between, ENDED])
    whole, spans, measurements, state = traced(events), [], [], "{}"
    for event in events:
        part = traced([event], Trace.model_validate_json(state))
        spans, measurements, state = spans + part.spans, measurements + part.measurements, part.trace.model_dump_json()

    assert (spans, measurements) == (whole.spans, whole.measurements)
    ids = {span.id for span in spans}
    assert len(ids) == len(spans)
    assert [span.parent for span in spans if span.parent not in ids] == [None]


def test_results_find_their_calls():
    steps = [step("tool_call", "x"), step("tool_call", "y"), step("observation", "y", is_error=True)]
    steps += [step("observation", "x"), step("tool_call"), step("tool_call"), step("observation")]
    assert outline([SESSION, *steps], "execute_tool") == [
        ("execute_tool y", 1, "tool_error", True),
        ("execute_tool x", 3, "completed", False),
        ("execute_tool unknown", 1, "no_result", False),
        ("execute_tool unknown", 1, "completed", False),
    ]


def test_calls_that_get_no_result_do_not_pile_up():
    tracer = traced(numbered([STARTED, SESSION, *(step("tool_call", str(n)) for n in range(500))]))
    assert len(tracer.trace.sessions["a"].calls) == MAX_OPEN_CALLS


def test_a_lost_session_ends_when_it_was_last_heard_of():
    again = SESSION.model_copy(update={"resumed": True})
    events = [
        SESSION,
        step("thought"),
        e.Notice(at=AT, text=""),
        again,
        e.SessionEnded(at=AT, session="a", outcome="paused"),
    ]
    assert outline(events, "invoke_agent") == [
        ("invoke_agent codex", 1, "lost", True),
        ("invoke_agent codex", 1, "paused", False),
    ]


def test_each_kind_of_wait_is_told_apart():
    states = [("waiting", "Go on?"), ("running", None), ("running", "a usage limit"), ("paused", None)]
    events = [e.StatusChanged(at=AT, status=status, reason=reason) for status, reason in states]
    assert [span[:2] for span in outline(events, "wait")] == [("wait person", 1), ("wait timer", 1), ("wait pause", 1)]
