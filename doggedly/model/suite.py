"""The settings of a `test_suite` validator."""

from pydantic import Field

from doggedly.model.base import Written
from doggedly.model.goals import Text


class SuiteConfig(Written):
    command: Text
    """Runs the tests."""
    timeout_seconds: float = Field(default=1800, gt=0, le=604_800)
    """A run of the command that takes longer is ended, and fails."""
