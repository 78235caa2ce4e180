"""The clock and chance, in forms that give the same values on a replay."""

from datetime import datetime
from random import Random
from uuid import UUID

from temporalio import workflow


def now() -> datetime:
    """The time in UTC. It moves on only while the code waits."""
    return workflow.now()


def random() -> Random:
    """The run's own generator: `random().choice(items)`."""
    return workflow.random()


def uuid4() -> UUID:
    """A new random id."""
    return workflow.uuid4()
