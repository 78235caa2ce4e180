import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.sessions.recovery import INTERRUPTIONS, AskPerson, give_up_waiting, is_monthly_limit, recover
from doggedly.model.agents import Ending

NOW = 1_800_000_000.0


@pytest.mark.parametrize(
    ("resets_at", "seconds"), [(NOW + 7 * 86_400, 7 * 86_400 + 1), (None, 8), (NOW - 5, 8), (NOW * 1000, 8)]
)
def test_a_reset_time_is_used_only_if_it_can_be_true(resets_at, seconds):
    assert recover(Ending(kind="rate_limited", resets_at=resets_at), 3, NOW).seconds == seconds


def test_the_first_crash_costs_no_wait_and_an_outage_backs_off():
    assert [recover(Ending(kind="crashed"), n, NOW).seconds for n in (1, 2, 4)] == [0, 1, 3]
    assert [recover(Ending(kind="unavailable"), n, NOW).seconds for n in (1, 2, 10**6)] == [2, 4, 600]


@settings(derandomize=True)
@given(st.sampled_from(sorted(INTERRUPTIONS)), st.integers(1, 8) | st.integers(1), st.none() | st.floats())
def test_only_what_waiting_cannot_mend_goes_to_a_person(kind, streak, resets_at):
    move = recover(Ending(kind=kind, detail="the cause", resets_at=resets_at), streak, NOW)
    if kind in ("key_refused", "account_empty") or (kind == "crashed" and streak >= 5):
        assert isinstance(move, AskPerson)
        assert "the cause" in move.text
    else:
        assert 0 <= move.seconds <= 9 * 86_400


def test_a_limit_that_lasts_until_next_month_is_the_accounts():
    endings = [Ending(kind="rate_limited", resets_at=NOW + days * 86_400) for days in (7, 20, 4000)]
    assert [is_monthly_limit(ending, NOW) for ending in endings] == [False, True, False]


def test_a_person_is_asked_before_the_retries_outgrow_the_history():
    wait = recover(Ending(kind="unavailable"), 100, NOW)
    assert give_up_waiting(wait, 100, history_is_full=False) is None
    assert give_up_waiting(wait, 100, history_is_full=True).key == "outage"
    assert give_up_waiting(wait, 150, history_is_full=False).key == "outage"
