"""Which starts of a schedule are let through."""

from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from doggedly.core.schedules import admit
from doggedly.model.payloads.automation import Permits, Schedule, Timetable

ADDED = datetime(2030, 1, 1, tzinfo=UTC)


def hourly(*, paused=False, **permits):
    permits = Permits(times=Timetable(intervals=[(3600, 0)]), since=ADDED, **permits)
    return Schedule(name="s", task={}, repo="/r", cron="@hourly", zone="UTC", paused=paused, permits=permits)


def at(minutes):
    return ADDED + timedelta(minutes=minutes)


def admitted(schedule, starts):
    """Each start is the minute that it is due and the minute that it is seen."""
    found = []
    for due, now in starts:
        if left := admit(schedule, str(due), at(due), at(now)):
            schedule.permits = left
            found.append(due)
    return found


def test_each_of_its_times_gives_one_start_and_a_sleep_is_made_up_once():
    starts = [(0, 1), (30, 30), (60, 60), (60, 61), (180, 62), (120, 400), (180, 400), (60, 400), (420, 420)]
    assert admitted(hourly(), starts) == [60, 60, 120, 420]


def test_a_pause_holds_the_times_and_the_owners_trigger_counts_once():
    assert admitted(hourly(paused=True, triggered=at(70)), [(60, 70), (70, 70), (71, 71), (120, 120)]) == [70]
    assert admitted(hourly(triggered=at(5)), [(30, 30)]) == []


@given(st.lists(st.tuples(st.integers(-10, 30).map(lambda n: n * 30), st.integers(0, 100))))
def test_no_series_of_starts_gives_more_runs_than_hours_have_passed(steps):
    now, starts = 0, []
    for due, later in steps:
        now += later
        starts.append((due, now))
    assert len(set(admitted(hourly(), starts))) <= now // 60
