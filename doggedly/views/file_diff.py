"""The lines of one file's diff, numbered and in syntax colours."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from doggedly.model.base import StoredModel
from doggedly.views.highlighting import Node, highlighted

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_MAX_LINE_CHARS = 20_000


class DiffLine(StoredModel):
    kind: Literal["same", "added", "removed", "hunk"]
    old: int | None = None
    new: int | None = None
    code: list[Node] = []


def diff_lines(patch: str, old: str, new: str, file: str, offset: int, count: int) -> tuple[list[DiffLine], int]:
    """A page of the lines, and how many there are. `old` and `new` are the file's two texts."""
    numbered = list(_numbered(patch))
    page = numbered[offset : offset + count]
    last_old = max((before for kind, before, _, _ in page if kind == "removed" and before), default=0)
    last_new = max((after for _, _, after, _ in page if after), default=0)
    olds, news = (
        list(islice(highlighted(old, file=file), last_old)),
        list(islice(highlighted(new, file=file), last_new)),
    )
    # Otherwise a change of line ends would show as two equal lines.
    marks_ends = len({text.endswith("\r") for kind, _, _, text in numbered if kind != "hunk"}) > 1
    lines = []
    for kind, before, after, text in page:
        code: list[Node] = news[after - 1] if after else olds[before - 1] if before else next(highlighted(text))
        if len(text) > _MAX_LINE_CHARS:
            code = [str(code[0])[:_MAX_LINE_CHARS], ["span.dim", f"… {len(text) - _MAX_LINE_CHARS:,} more characters"]]
        end: list[Node] = [["span.dim", "␍"]] if marks_ends and text.endswith("\r") else []
        lines.append(DiffLine.model_validate({"kind": kind, "old": before, "new": after, "code": [*code, *end]}))
    return lines, len(numbered)


def _numbered(patch: str) -> Iterator[tuple[str, int | None, int | None, str]]:
    old = new = -1
    for line in patch.split("\n")[:-1]:
        if hunk := _HUNK.match(line):
            if old >= 0 or max(int(hunk[1]), int(hunk[2])) > 1:
                yield "hunk", None, None, line
            old, new = int(hunk[1]), int(hunk[2])
        elif line.startswith("\\"):
            yield "hunk", None, None, line[2:]
        else:
            kind = {"+": "added", "-": "removed"}.get(line[:1], "same")
            yield kind, None if kind == "added" else old, None if kind == "removed" else new, line[1:]
            old, new = old + (kind != "added"), new + (kind != "removed")
