"""A script as a task's strategy, and the values that its calls return."""

from typing import Any

from pydantic import Field

from doggedly.model.base import ConfigModel, StoredModel
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.bundle import Bundle
from doggedly.model.task.goals import Text

MAX_CONCURRENCY = 128
MAX_VALUE_BYTES = 1_000_000
"""Of a prompt, of arguments and of a result."""


class ScriptConfig(ConfigModel):
    file: Text
    """The script's file or folder, relative to the task file."""
    args: dict[str, Any] = {}
    """Its arguments."""
    output: Text | None = None
    """A folder for the result's files."""
    concurrency: int | None = Field(default=None, ge=1, le=MAX_CONCURRENCY)
    """Overrides the script's own."""
    bundle: Bundle | None = None
    """Its source, which is filled in when the task is loaded."""


class Checked(Verdict):
    """What `check` found. It is true if the command passed."""

    def __bool__(self) -> bool:
        return self.passed


class ShellResult(StoredModel):
    exit_code: int | None
    """None if the command ran out of time."""
    stdout: str = ""
    output: str = ""
    """Both streams, as they came."""


class Budget(StoredModel):
    """What the whole run has spent, and what is left."""

    usd: float
    tokens: int
    hours: float
    sessions: int
    usd_left: float
    tokens_left: int
    hours_left: float
    sessions_left: int
