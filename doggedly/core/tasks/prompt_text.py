"""A prompt that comes as a document: its title, and whether anyone has written it yet."""

import re
from itertools import pairwise

from markdown_it import MarkdownIt

from doggedly.core.text import plain

PLACEHOLDER = "Say what is to be done, and what must be true at the end."
"""The prompt that `doggedly init` writes."""
MAX_TITLE_CHARS = 72

_SEARCHED_CHARS = 20_000
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n---[ \t]*\n", re.DOTALL)


def is_placeholder(prompt: str) -> bool:
    return prompt.split() == PLACEHOLDER.split()


def title_of(text: str) -> str:
    """The first top-level heading or else the first line, without its Markdown. Empty if there is no prose."""
    start = plain(text[:_SEARCHED_CHARS]).replace("\xa0", " ").lstrip()
    tokens = MarkdownIt().parse(_FRONT_MATTER.sub("", start))
    lines = []
    for opening, token in pairwise(tokens):
        parts = [
            part for part in token.children or () if part.type in ("text", "code_inline", "softbreak", "hardbreak")
        ]
        line = (
            "".join("\n" if part.type.endswith("break") else part.content for part in parts).strip().partition("\n")[0]
        )
        if any(map(str.isalnum, line)):
            lines.append((opening.tag != "h1", line))
    _, line = min(lines, key=lambda pair: pair[0], default=(True, ""))
    return " ".join(re.sub(r"^\[[ xX]\]", "", line).split())[:MAX_TITLE_CHARS].rstrip()
