"""What an agent may do without asking."""

from pydantic import Field

from doggedly.model.base import Written
from doggedly.model.goals import Text


class Permissions(Written):
    """Rules such as `Bash(git push *)`, on top of the default policy."""

    allow: list[Text] = Field(default=[], max_length=500)
    ask: list[Text] = Field(default=[], max_length=500)
    deny: list[Text] = Field(default=[], max_length=500)
