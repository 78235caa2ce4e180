"""Text for a forge cannot mention, close or command. Text from one is stripped of what a reader cannot see."""

import re
import unicodedata

from doggedly.core.text import clip

MAX_BODY_CHARS = 60_000
"""GitHub takes 65,536."""
COMMAND = "/doggedly"

_BREAK = "\u200b"
_CLOSING = r"\b(?=(?:clos|fix|resolv|implement)\w*:?\s+(?:issues?\s+)?(?:[\w./-]*[#!]\d|https?://|GH-\d))(\w)"
_MARKER = re.compile(r"<!-- doggedly:(\S+) -->\s*\Z")


def defused(text: str) -> str:
    """A space of no width, which a reader does not see, ends each word that a forge would act on."""
    text = re.sub(_CLOSING, rf"\1{_BREAK}", text, flags=re.IGNORECASE)
    text = re.sub(r"(@|&#0*64;|&#x0*40;|&commat;|<(?=!--))", rf"\1{_BREAK}", text, flags=re.IGNORECASE)
    return re.sub(r"(\A|[\r\n])([ \t]*)/", rf"\1\2{_BREAK}/", text)


def marked(text: str, key: str, before: str = "") -> str:
    """A body by whose marker it is found again. `before` is Doggedly's own text, and may act."""
    return f"{before}{clip(defused(text), MAX_BODY_CHARS)}\n\n<!-- doggedly:{key} -->"


def marker_in(body: str) -> str | None:
    return found[1] if (found := _MARKER.search(body)) else None


def visible(text: str) -> str:
    """Without HTML comments, the alternative texts of images, and characters that are not shown."""
    text = "".join(each for each in text if each in "\n\t" or unicodedata.category(each) not in ("Cf", "Cc", "Cs"))
    return re.sub(r"(?s)<!--.*?(-->|\Z)|(?<=!\[)[^\[\]]*(?=\]\()", "", text).strip()


def command_in(body: str) -> str | None:
    """What follows `/doggedly` at the start of a comment."""
    found = re.fullmatch(rf"(?is){COMMAND}[\s:,]+(\S.*)", visible(body))
    return found[1] if found else None
