"""Clips, escapes and formats text that comes from agents and commands."""

import re
from typing import Any

_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")
# Control characters but tab and newline, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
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


def plain(text: str) -> str:
    """Text that a terminal shows and does not obey. Colour codes go; other controls leave a visible mark."""
    return _UNSAFE.sub("\ufffd", _COLOURS.sub("", text).replace("\r\n", "\n"))


def with_visible_controls(text: str) -> str:
    """For a file's content, of which nothing may be dropped. A control character becomes its Unicode picture."""
    return _UNSAFE.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", text)


def one_line(text: str, limit: int = 200) -> str:
    line = plain(" ".join(text[: limit * 20].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def escaped(text: str, limit: int = 200) -> str:
    """One line that Markdown shows as it is. At the start of a line, `-` and `1.` would still make a list."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text, limit))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(value: float | None) -> str:
    return "no value" if value is None else f"{value:.10g}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
