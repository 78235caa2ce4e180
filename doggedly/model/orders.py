"""What a person tells a run unasked: the payloads of its signals."""

from typing import Literal

from pydantic import Field

from doggedly.model.base import Record
from doggedly.model.limits import Total
from doggedly.model.questions import MAX_ANSWER_CHARS

OrderKind = Literal["steer", "pause", "resume", "stop_session", "restart_session"]
"""Each is the name of a signal too."""


class Order(Record):
    text: str = Field(default="", max_length=MAX_ANSWER_CHARS)
    """For `steer`."""
    session: str | None = Field(default=None, max_length=64)
    """The one session that it is for."""
    by: str | None = Field(default=None, max_length=200)
    limits: dict[Total, float] = {}
    """For `resume`: new limits."""
    answers: dict[str, str | list[str]] = {}
    """For `resume`: as `--answers`."""
