"""Schedules, trackers and followed pull requests: what is kept of each, and what their workflows pass on."""

from datetime import datetime
from typing import Any, Literal

from doggedly.model.base import StoredModel
from doggedly.model.payloads.run import RunOptions

POLLING_WORKFLOW = "polling"
SCHEDULED_WORKFLOW = "scheduled"
STEP_ACTIVITY = "automation_step"
DUE_FORMAT = "%Y%m%d-%H%M%S"

AutomationKind = Literal["pull-request", "tracker", "schedule"]


class Step(StoredModel):
    kind: AutomationKind
    name: str
    """Of the tracker or the schedule, or the id of the run."""
    due: str = ""
    """The time of a schedule's start, in UTC and `DUE_FORMAT`."""

    @property
    def key(self) -> str:
        """Names the workflow, the Temporal Schedule, and the folder with the definition and the variables."""
        return f"{self.name}/{self.kind}" if self.kind == "pull-request" else f"{self.kind}={self.name}"


class RoundOptions(StoredModel):
    """What `pr` was told about the work that feedback starts."""

    options: RunOptions
    execution: str
    """The run's latest at the time."""


class Launch(StoredModel):
    """What is started again and again."""

    name: str
    task: dict[str, Any]
    repo: str
    unattended: bool = False
    runs: list[str] = []
    """Oldest first."""
    problem: str = ""
    """Why the latest try started nothing."""


class Timetable(StoredModel):
    """A schedule's times, as Temporal has read them from its cron text."""

    calendars: list[list[list[int]]] = []
    """Each has the seconds, minutes, hours, days of the month, months and days of the week that it takes."""
    intervals: list[tuple[int, int]] = []
    """The length and the offset of each, in seconds."""


class Permits(StoredModel):
    """Which starts the owner wants. Any user of the machine can have the local server start or change a schedule."""

    times: Timetable = Timetable()
    since: datetime | None = None
    """Times up to this one are used up."""
    triggered: datetime | None = None
    """When the owner asked for a start that has not yet come."""
    admitted: str = ""
    """The run of the latest start that was let through."""


class Schedule(Launch):
    cron: str
    zone: str
    pull_request: bool = False
    paused: bool = False
    permits: Permits = Permits()
    next_start: datetime | None = None
    """It is Temporal's, and filled in for lists."""


class Tracker(Launch):
    label: str
    at_once: int
    usd_per_day: float
    issues: list[int] = []
    """Those that have had their run."""
