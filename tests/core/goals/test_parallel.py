from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.core.goals.parallel import patience, room_on

_SECONDS = st.floats(0, 10_000)


def test_a_small_machine_takes_one_goal_and_a_large_one_a_few():
    assert [room_on(cores, gib * 2**30) for cores, gib in ((1, 64), (8, 1), (2, 8), (64, 512))] == [1, 1, 2, 4]


@settings(derandomize=True, deadline=None)
@given(_SECONDS, _SECONDS, st.integers(0, 64), _SECONDS, _SECONDS)
def test_the_queue_waits_at_most_half_a_check_and_only_for_someone(check, work, at_work, waited, since_last):
    seconds = patience(check=check, work=work, at_work=at_work, waited=waited, since_last=since_last)
    assert seconds == 0 or (at_work > 0 and 0 < seconds <= check / 2 - waited)


def test_it_does_not_wait_for_agents_that_take_far_longer_than_the_check():
    assert patience(check=60, work=600, at_work=3, waited=0, since_last=0) == 0
    assert patience(check=60, work=100, at_work=3, waited=0, since_last=0) == 9
