"""Whether a start that Temporal has made is one that the schedule's owner wants."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from doggedly.model.payloads.automation import Permits, Schedule, Timetable

_CLOCK_SLACK = timedelta(seconds=2)
_TRIGGER_DELAY = timedelta(minutes=10)


def admit(schedule: Schedule, run: str, due: datetime, now: datetime) -> Permits | None:
    """What is left after the start of `run`, or None if it may not start. Asking again gives the same answer."""
    permits, asked = schedule.permits, schedule.permits.triggered
    if run == permits.admitted:
        return permits
    if due > now + _CLOCK_SLACK:
        return None
    is_unused = permits.since is not None and due > permits.since
    if is_unused and not schedule.paused and is_listed(permits.times, due, schedule.zone):
        # One start makes up for all the times that have been missed.
        return permits.model_copy(update={"since": max(due, now), "admitted": run})
    if asked and asked - _CLOCK_SLACK <= due <= asked + _TRIGGER_DELAY:
        return permits.model_copy(update={"triggered": None, "admitted": run})
    return None


def is_listed(times: Timetable, moment: datetime, zone: str) -> bool:
    local = moment.astimezone(ZoneInfo(zone))
    fields = (local.second, local.minute, local.hour, local.day, local.month, local.isoweekday() % 7)
    by_calendar = (all(value in taken for value, taken in zip(fields, each, strict=True)) for each in times.calendars)
    return any(by_calendar) or any((int(moment.timestamp()) - offset) % every == 0 for every, offset in times.intervals)
