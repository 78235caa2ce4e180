"""The rules for the arguments and results of `ask`, `check` and `shell`, in scripts and strategies alike."""

from collections.abc import Sequence
from datetime import timedelta

from doggedly.core.text import clip, headline
from doggedly.model.errors import CommandFailed
from doggedly.model.task.scripts import ShellResult

Duration = float | timedelta
COMMAND_TIMEOUT = 1800
_MAX_SECONDS = 3650 * 86_400


def to_seconds(duration: Duration) -> float:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else float(duration)
    if not 0 <= seconds <= _MAX_SECONDS:
        raise ValueError(f"a duration is from 0 seconds to ten years, not {duration!r}")
    return seconds


def validate_question(
    text: str, key: str, choices: Sequence[str], default: str | None, *, allow_other: bool, secret: bool
) -> None:
    if isinstance(choices, str) or not all(isinstance(each, str) for each in (text, key, *choices, default or "")):
        raise TypeError("ask() takes text for the question, its key and its default, and a list of texts as choices")
    if default is not None and (secret or (choices and not allow_other and default not in choices)):
        raise ValueError("ask()'s default must be one of its choices, and a secret question has none")


def require_success(command: str, result: ShellResult) -> None:
    if result.exit_code != 0:
        how = "ran out of time" if result.exit_code is None else f"failed with exit {result.exit_code}"
        raise CommandFailed(f"`{headline(command, 200)}` {how}\n{clip(result.output, 2000)}".strip())
