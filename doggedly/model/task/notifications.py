"""Where a run announces its questions, its budget alerts and its end."""

import re
from typing import Literal, Self

from pydantic import model_validator

from doggedly.model.base import ConfigModel
from doggedly.model.task.goals import Text

ChannelType = Literal["console", "slack", "webhook", "email"]

_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}", re.ASCII)
_URL = r"(?i:https?)://[^\s/?#:][^\s]{0,2000}"
_ADDRESS = r"[\w.!#%&'*+/=?^`{|}~-]{1,64}@[\w.-]{1,255}"
_FORMS = {
    "slack": (
        rf"[CGDU][A-Z0-9]{{2,30}}|#[\w.-]{{1,80}}|{_URL}",
        'a channel such as "#builds" (in quotes) or C0123456789, or the URL of an incoming webhook',
    ),
    "webhook": (_URL, "a URL that starts with https:// or http://"),
    "email": (rf"{_ADDRESS}(\s*,\s*{_ADDRESS}){{0,49}}", "a mail address, or several with commas between them"),
}


def variable_in(target: str) -> str | None:
    """The name in a target such as `$HOOK_URL`."""
    found = _VARIABLE.fullmatch(target.strip())
    return (found[1] or found[2]) if found else None


def wanted_form(type: ChannelType, target: str) -> str | None:
    """What the target should be, if it is something else."""
    pattern, words = _FORMS[type]
    return None if re.fullmatch(pattern, target.strip()) else words


def check_target(type: ChannelType, target: str | None, key: str) -> None:
    if type == "console":
        if target is not None:
            raise ValueError(f"`console` takes no `{key}`. Remove it, or choose the type slack, webhook or email")
    elif not variable_in(target or "") and (form := wanted_form(type, target or "")):
        raise ValueError(f"for {type}, `{key}` must be {form}. `$NAME` takes it from a variable of your shell")


class Channel(ConfigModel):
    """One place that is told."""

    type: ChannelType
    """How it is told."""
    target: Text | None = None
    """A Slack channel, a URL or a mail address. `$NAME` takes it from a variable of the run's shell."""

    @model_validator(mode="after")
    def _has_its_target(self) -> Self:
        check_target(self.type, self.target, "target")
        return self
