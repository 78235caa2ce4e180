"""A tool call in words, for the person who decides on it."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from doggedly.core.policy.calls import COMMAND_KEYS
from doggedly.core.text import clip
from doggedly.model.task.permissions import tool_name

_MAX_COMMAND = 6_000
_MAX_VALUE = 1_500
_MAX_TOTAL = 8_000


def describe_call(tool: str, arguments: Mapping[str, Any]) -> str:
    """The call as text.

    Every argument is shown. Short ones come first, so that a file's content cannot push its path out.
    """
    rest, head = dict(arguments), _visible(tool, 200)
    key = next((key for key in COMMAND_KEYS if key in rest), None)
    if tool_name(tool) == "bash" and key:
        command = rest.pop(key)
        text = shlex.join(map(str, command)) if isinstance(command, list) else _text(command)
        head += f": {_visible(text, _MAX_COMMAND)}"
    lines = [f"{_visible(str(name), 100)}: {_visible(_text(value), _MAX_VALUE)}" for name, value in rest.items()]
    return clip("\n".join([head, *sorted(lines, key=lambda line: len(line) > 200)]), _MAX_TOTAL)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _visible(text: str, limit: int) -> str:
    """Spells out the characters that move a cursor or turn text around, and indents further lines."""
    shown = (mark if mark.isprintable() or mark in "\n\t" else ascii(mark)[1:-1] for mark in clip(text, limit))
    return "".join(shown).replace("\n", "\n  ")
