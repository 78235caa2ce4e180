"""What the outside world tells a run that listens for it."""

from pydantic import Field

from doggedly.model.base import Record
from doggedly.model.goals import Id

TRIGGER = "trigger"
"""The message that fires a monitor. It has a signal of its own name."""
MAX_MESSAGE_CHARS = 4000
MAX_MESSAGES = 50
"""How many may wait in a run's inbox."""


class Message(Record):
    name: Id
    text: str = Field(default="", max_length=MAX_MESSAGE_CHARS)
    by: str | None = Field(default=None, max_length=200)
