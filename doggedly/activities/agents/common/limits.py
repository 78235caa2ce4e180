"""Keeps what an agent reports small enough to store and show."""

from itertools import islice
from typing import Any

from doggedly.core import text

MAX_STEP_CHARS = 16_000
"""The most that one string in a step keeps. A whole step keeps about eight times as much."""
MAX_TEXT_CHARS = 200_000
"""The most that an agent's final answer keeps."""
MAX_ITEMS = 200
MAX_DEPTH = 12


def clip(value: str, limit: int = MAX_STEP_CHARS) -> str:
    return text.storable(text.clip(value, limit))


def clip_content(content: dict[str, Any]) -> dict[str, Any]:
    room = 8 * MAX_STEP_CHARS

    def walk(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 8
        if isinstance(value, str):
            value = clip(value, max(200, min(room, MAX_STEP_CHARS)))
            room -= len(value)
            return value
        if not isinstance(value, dict | list):
            return value
        if depth > MAX_DEPTH or room < 0:
            return "[left out]"
        missing = len(value) - MAX_ITEMS
        if isinstance(value, list):
            items = [walk(item, depth + 1) for item in value[:MAX_ITEMS]]
            return [*items, f"[{missing:,} items left out]"] if missing > 0 else items
        entries = {clip(key, 200): walk(item, depth + 1) for key, item in islice(value.items(), MAX_ITEMS)}
        return {**entries, "...": f"[{missing:,} keys left out]"} if missing > 0 else entries

    clipped: dict[str, Any] = walk(content, 0)
    return clipped
