"""The settings of the `monitor` strategy."""

import re
from difflib import get_close_matches
from typing import Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from doggedly.model.base import Written
from doggedly.model.goals import Text
from doggedly.model.validators import Direction, Seconds

PLACEHOLDERS = ("base_prompt", "trigger_count", "metric_value", "trigger_output")
_YEAR = 365 * 86_400


class MonitorConfig(Written):
    trigger_command: Text | None = None
    """Fires when it exits 0."""
    trigger_metric_command: Text | None = None
    """Fires when the last number on its stdout meets the threshold."""
    trigger_threshold: float = 1
    trigger_direction: Direction = "ge"
    """Whether the number must be at least, at most or exactly the threshold."""
    poll_interval_seconds: float = Field(default=30, ge=0.01, le=_YEAR)
    """From the end of one poll or response to the next poll."""
    poll_timeout_seconds: Seconds = 300
    """A command that runs longer is ended, and does not fire."""
    cooldown_seconds: float = Field(default=0, ge=0, le=_YEAR)
    """Nothing fires for this long after a response."""
    max_triggers: PositiveInt | None = None
    """The monitor ends after this many responses. By default it goes on until it is stopped."""
    responder_prompt_template: Text | None = None
    """A response's prompt, with {base_prompt}, {trigger_count}, {metric_value} and {trigger_output} filled in."""

    @field_validator("responder_prompt_template")
    @classmethod
    def _spells_its_placeholders(cls, template: str | None) -> str | None:
        for found in re.finditer(r"\{ ?(\w{1,30})(?:[ :!][^{}]{0,20})?\}", template or ""):
            meant = get_close_matches(found[1].lower(), PLACEHOLDERS, 1, 0.9)
            if meant and found[0][1:-1] != meant[0]:
                raise ValueError(f"`{found[0]}` would not be filled in. Write `{{{meant[0]}}}`")
        return template

    @model_validator(mode="after")
    def _has_a_metric_to_compare(self) -> Self:
        if not self.trigger_metric_command and (self.trigger_threshold, self.trigger_direction) != (1, "ge"):
            raise ValueError("`trigger_threshold` and `trigger_direction` need a `trigger_metric_command`. Add one")
        return self
