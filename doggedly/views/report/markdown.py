"""Blocks of Markdown, of bounded length. Cells and items must already be escaped."""

import re
import textwrap
from collections.abc import Sequence

from doggedly.core.terminal_output import as_printed
from doggedly.core.text import escaped

ROWS = 40


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows[:ROWS])]
    return ["\n".join(lines), *_left_out(len(rows))] if rows else []


def bullets(items: Sequence[str]) -> list[str]:
    return ["\n".join(f"- {item}" for item in items[:ROWS]), *_left_out(len(items))] if items else []


def line(text: str, limit: int) -> str:
    """As `escaped`, for the start of a line, where it must not open a list."""
    return re.sub(r"^(\d+(?=[.)])|(?=[-+]))", r"\1\\", escaped(text, limit))


def passage(text: str, limit: int) -> str:
    """One line is a paragraph, and several keep their shape in a code block."""
    return wrapped_block(text, limit * 2) if "\n" in text.strip() else line(text, limit)


def wrapped_block(text: str, limit: int) -> str:
    """A code block does not wrap by itself."""
    rows = (textwrap.fill(row, 100, break_long_words=False, break_on_hyphens=False) for row in text.splitlines())
    return block("\n".join(rows), limit)


def _left_out(total: int) -> list[str]:
    return [f"And {total - ROWS:,} more."] if total > ROWS else []


def block(text: str, limit: int) -> str:
    """A code block with a fence that is longer than any inside it. A long text loses whole lines from its middle."""
    body = as_printed(text).strip("\n").rstrip()
    if len(body) > limit:
        head, tail = body[: limit // 2], body[-limit // 2 :]
        body = "\n".join([head.rpartition("\n")[0] or head, "[…]", tail.partition("\n")[2] or tail])
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}"
