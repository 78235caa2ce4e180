"""Questions to a person, and their answers."""

import re
from datetime import datetime

from pydantic import Field

from doggedly.model.base import StoredModel
from doggedly.model.task.limits import Spent

MAX_ANSWER_CHARS = 50_000


class Question(StoredModel):
    id: str
    key: str = ""
    """The name under which `--answers` gives its answer."""
    text: str
    choices: list[str] = []
    """Empty when any text is an answer."""
    open_ended: bool = False
    """The choices are suggestions, and any text is an answer."""
    descriptions: dict[str, str] = {}
    """What an agent has said of each choice."""
    multiple: bool = False
    """Several choices may be given, separated by commas."""
    commit: str | None = None
    """The work that the question is about. An answer covers no other."""
    goal: str | None = None
    default: str | None = None
    deadline: datetime | None = None
    """When it stops waiting."""
    secret: bool = False
    """The answer is kept out of the record. Its `choice` is `$` and the name of `secret_variable`."""
    changes: str = ""
    """What its commit changes, by file, beyond the accepted work."""
    spent: Spent | None = None

    @property
    def secret_variable(self) -> str:
        """Later sessions and checks find a secret answer in this variable."""
        return "DOGGEDLY_SECRET_" + re.sub(r"[^A-Z0-9]", "_", (self.key or self.id).upper())[:100]


class Answer(StoredModel):
    """The payload of the `answer` signal."""

    question: str
    choice: str = Field(max_length=MAX_ANSWER_CHARS)
    text: str | None = Field(default=None, max_length=MAX_ANSWER_CHARS)
    by: str | None = Field(default=None, max_length=200)
    via: str = Field(default="temporal", max_length=40)
    """Through what: `cli`, `python`, `slack`, `--answers`, `default`, `timeout`, or any Temporal client."""
