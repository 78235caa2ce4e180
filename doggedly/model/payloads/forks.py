"""Where a fork or a merge comes from."""

from datetime import datetime

from doggedly.model.base import StoredModel
from doggedly.model.task.goals import Goal


class Parent(StoredModel):
    run: str
    commit: str
    cursor: int
    """The last of its events that counts."""


class Inheritance(StoredModel):
    """What a new run has yet to take over from its parents."""

    parents: list[Parent]
    goals: list[Goal] = []
    """A flat list, groups before their children."""
    notice: str = ""


class Joining(StoredModel):
    """Another run's work, to be merged before anything else is done."""

    goal: Goal
    commit: str


class Point(StoredModel):
    """An accepted commit of a run, or its base, that a fork can start from."""

    commit: str
    cursor: int
    at: datetime
    base: bool = False
    """It is where the run started."""
    number: int | None = None
    """Of the session whose work was accepted, counting all of the run's sessions from 1."""
    session: str | None = None
    goal: str | None = None
    overridden: bool = False
    """A person accepted failing work, here or before."""
