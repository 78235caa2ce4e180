"""The pages of the manual, and the examples in them."""

import re

from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    """`page` is a path, or the name of a file in docs/."""
    return [text for found, text in _BLOCK.findall((ROOT / "docs" / page).read_text()) if found == language]


def prose(page):
    return _BLOCK.sub("", page.read_text())
