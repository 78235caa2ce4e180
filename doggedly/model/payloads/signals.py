"""The payloads of a run's signals: messages, and a person's orders."""

from typing import Literal

from pydantic import Field

from doggedly.model.base import StoredModel
from doggedly.model.payloads.questions import MAX_ANSWER_CHARS
from doggedly.model.task.goals import Id
from doggedly.model.task.limits import Total

TRIGGER = "trigger"
"""The message that fires a monitor. It has a signal of its own name."""
MAX_MESSAGE_CHARS = 4000
MAX_MESSAGES = 50
"""How many may wait in a run's inbox."""


class Message(StoredModel):
    name: Id
    text: str = Field(default="", max_length=MAX_MESSAGE_CHARS)
    by: str | None = Field(default=None, max_length=200)


OrderKind = Literal["steer", "pause", "resume", "stop_session", "restart_session"]
"""Each is the name of a signal too."""


class Order(StoredModel):
    text: str = Field(default="", max_length=MAX_ANSWER_CHARS)
    """For `steer`."""
    session: str | None = Field(default=None, max_length=64)
    """The one session that it is for."""
    by: str | None = Field(default=None, max_length=200)
    limits: dict[Total, float] = {}
    """For `resume`: new limits."""
    answers: dict[str, str | list[str]] = {}
    """For `resume`: as `--answers`."""
