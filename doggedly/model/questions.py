"""Questions to a person, and their answers."""

from pydantic import Field

from doggedly.model.base import Record

MAX_ANSWER_CHARS = 50_000


class Question(Record):
    id: str
    key: str = ""
    """The name under which `--answers` gives its answer."""
    text: str
    choices: list[str] = []
    """Empty when any text is an answer."""
    commit: str | None = None
    """The work that the question is about. An answer covers no other."""
    goal: str | None = None
    default: str | None = None


class Answer(Record):
    """The payload of the `answer` signal."""

    question: str
    choice: str = Field(max_length=MAX_ANSWER_CHARS)
    text: str | None = Field(default=None, max_length=MAX_ANSWER_CHARS)
    by: str | None = Field(default=None, max_length=200)
