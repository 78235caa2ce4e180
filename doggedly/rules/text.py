"""Bounds on text that comes from agents and commands."""

from typing import Any

_MAX_DEPTH = 20
_MAX_ITEMS = 200
_GAP = "\n[… {:,} characters left out …]\n"


def clip(text: str, limit: int) -> str:
    """Cuts the middle out of a long text, keeping more of the end, where a failure is usually summed up.

    The result fits the limit, so clipping it again keeps the count of what was left out.
    """
    if len(text) <= limit:
        return text
    kept = limit - len(_GAP.format(len(text)))
    if kept <= 0:
        return text[:limit]
    head = kept // 4
    return text[:head] + _GAP.format(len(text) - kept) + text[head - kept :]


def storable(text: str) -> str:
    """Replaces what no database or JSON encoder takes: NULs and lone surrogates."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def bounded(value: Any, limit: int, depth: int = 0) -> Any:
    """A JSON value with its texts clipped and storable, and its nesting and lengths cut down."""
    if isinstance(value, str):
        return storable(clip(value, limit))
    if not isinstance(value, dict | list):
        return value
    if depth >= _MAX_DEPTH:
        return "…"
    if isinstance(value, list):
        return [bounded(item, limit, depth + 1) for item in value[:_MAX_ITEMS]]
    return {bounded(key, limit): bounded(item, limit, depth + 1) for key, item in list(value.items())[:_MAX_ITEMS]}


def headline(text: str, limit: int = 60) -> str:
    """The first line that says something, shortened."""
    line = next(filter(None, map(str.strip, text.splitlines())), "")
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
