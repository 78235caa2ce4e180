"""Where a run announces its questions, its budget alerts and its end."""

from typing import Literal

from doggedly.model.base import Written
from doggedly.model.goals import Text

ChannelType = Literal["console", "slack", "webhook", "email"]


class Channel(Written):
    type: ChannelType
    target: Text | None = None
    """A Slack channel, a URL or a mail address."""
