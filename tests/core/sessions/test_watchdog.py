import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from doggedly.core.sessions import budget
from doggedly.core.sessions.watchdog import GRACE_SECONDS, Watchdog
from doggedly.model.agents import Step, Usage
from doggedly.model.payloads.requests import Guards
from doggedly.model.task.limits import BudgetThreshold, Resources, SessionUsage, Spent, Summarizer


def watch(used=None, summarizer=None, timeout=None, **resources):
    guards = Guards(resources=Resources(**resources), summarizer=Summarizer(**summarizer or {}), timeout=timeout)
    return Watchdog(guards, used or SessionUsage())


def call(w, n, tool="Bash"):
    w.step(Step(type="tool_call", tool_name=tool, call_id=str(n), content={"command": f"work on part{n}"}))


def answer(w, n):
    w.step(Step(type="observation", call_id=str(n), content={"output": f"result {n}"}))


def wait(w, seconds):
    for _ in range(seconds):
        w.tick(1)


def kind(w):
    return w.ending and w.ending.kind


def test_the_defaults_leave_a_long_healthy_session_alone():
    w = watch()
    for n in range(300):
        w.usage(Usage(input_tokens=1500, output_tokens=400, cache_read_tokens=2000 * n), 1_000_000)
        call(w, n)
        wait(w, 20)
        answer(w, n)
    assert (w.ending, w.alarms) == (None, [])


def test_silence_counts_only_while_no_call_is_open():
    w = watch(stall_soft_seconds=10, stall_hard_seconds=20)
    call(w, 1)
    call(w, 2)
    answer(w, 1)
    wait(w, 100)
    answer(w, 2)
    wait(w, 19)
    assert (len(w.alarms), w.ending) == (1, None)
    w.alive()
    wait(w, 20)
    assert (len(w.alarms), kind(w)) == (2, "stalled")


def test_a_suspended_machine_is_no_stall():
    w = watch()
    w.tick(8 * 3600)
    assert (w.ending, w.alarms) == (None, [])


def test_a_full_context_allows_one_call_and_a_submit():
    w = watch(summarizer={"trigger_at_context_pct": 0.5})
    w.usage(Usage(cache_read_tokens=60), 100)
    call(w, 1)
    answer(w, 1)
    call(w, 2, "mcp__doggedly__submit")
    assert w.ending is None
    call(w, 3)
    assert kind(w) == "context_full"


def test_a_sessions_limits_go_on_from_before_a_crash():
    steps = watch(SessionUsage(calls=5), max_steps_per_session=5)
    call(steps, 1)
    minutes, timed = (
        watch(SessionUsage(seconds=59), max_minutes_per_session=1),
        watch(SessionUsage(seconds=59), timeout=60),
    )
    wait(minutes, 1)
    wait(timed, 1)
    tokens = watch(SessionUsage(tokens=90), max_tokens_per_session=100)
    call(tokens, 1)
    answer(tokens, 1)
    tokens.usage(Usage(output_tokens=10), None)
    assert not tokens.may_call("Bash")
    assert [*map(kind, (steps, minutes, tokens, timed))] == ["session_limit"] * 3 + ["timeout"]


@pytest.mark.parametrize(
    "more",
    [
        lambda w: call(w, 1),
        lambda w: answer(w, 1),
        lambda w: w.usage(Usage(input_tokens=1), None),
        lambda w: wait(w, GRACE_SECONDS),
    ],
)
def test_a_spent_budget_lets_an_agent_end_its_turn_and_nothing_more(more):
    w = watch(max_total_usd=1)
    w.spent(Spent(usd=sum([0.1] * 10)))
    w.step(Step(type="thought", content={"text": "Done."}))
    assert w.ending is None
    more(w)
    assert kind(w) == "over_budget"


@pytest.mark.parametrize(
    ("text", "limit"),
    [(None, 9), ("$20", 20), (" 1,500.5 USD", 1500.5), ("2k", 2000), ("6", None), ("7,5", None), ("$", None)],
)
def test_raising(text, limit):
    raised = budget.raised(Resources(), BudgetThreshold(total="usd", limit=5, spent=6, percent=100), text)
    assert (raised and raised.max_total_usd) == limit


@settings(derandomize=True)
@given(st.floats(0, 1e6), st.integers(0, 10**12), st.floats(0, 1e8), st.integers(0, 10**6))
def test_a_raise_always_frees_the_total_that_was_spent(usd, tokens, seconds, sessions):
    spent, resources = Spent(usd=usd, tokens=tokens, seconds=seconds, sessions=sessions), Resources()
    for _ in budget.KEYS:
        if mark := budget.exhausted(spent, resources, starting=True):
            resources = Resources.model_validate(budget.raised(resources, mark, None).model_dump())
    assert budget.exhausted(spent, resources, starting=True) is None


def test_one_stall_threshold_moves_the_other():
    assert Resources(stall_hard_seconds=60).stall_soft_seconds == 20
    assert Resources(stall_soft_seconds=1000).stall_hard_seconds == 3000
    with pytest.raises(ValidationError, match="must be less"):
        Resources(stall_soft_seconds=9, stall_hard_seconds=5)
