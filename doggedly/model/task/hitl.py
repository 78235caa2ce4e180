"""When a person is asked, and where they are told."""

from typing import Literal, Self

from pydantic import Field, model_validator

from doggedly.model.base import ConfigModel
from doggedly.model.task.goals import Text
from doggedly.model.task.notifications import Channel, ChannelType, check_target

Trigger = Literal[
    "validator_paused", "spin_detected", "subgoal_max_attempts", "agent_request", "budget_threshold_75", "plan_review"
]


class Hitl(ConfigModel):
    """When a person is asked."""

    enabled: bool = True
    """False fails the run where it would have waited for a person."""
    triggers: list[Trigger] = ["validator_paused", "spin_detected", "subgoal_max_attempts", "agent_request"]
    """What a person is asked about. A spent budget, a refused key and a permission always are."""
    timeout_minutes: float | None = Field(default=None, gt=0, le=525_600)
    """After this long an open question takes its default, or is treated as in an unattended run."""
    require_acknowledgement: bool = False
    """True lets no default and no timeout answer a question."""
    notification_type: ChannelType = "console"
    """Where questions, budget alerts and the end of the run are announced."""
    notification_target: Text | None = None
    """A Slack channel, a URL or a mail address. `$NAME` takes it from a variable of the run's shell."""
    notify: list[Channel] = Field(default=[], max_length=20)
    """More places to announce them."""

    @model_validator(mode="after")
    def _has_its_target(self) -> Self:
        check_target(self.notification_type, self.notification_target, "notification_target")
        return self

    @property
    def channels(self) -> list[Channel]:
        return [Channel(type=self.notification_type, target=self.notification_target), *self.notify]
