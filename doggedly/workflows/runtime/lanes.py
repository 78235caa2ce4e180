"""Allocates lanes to activities. Low numbers come first, so a run has as many lanes as it ever needed at once."""

import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

FIRST_CLEAN_LANE = "clean1"


class Lanes:
    def __init__(self, lent: str = "") -> None:
        """A child workflow has the lane that its parent has `lent` it, and further ones that are named after that."""
        self._lent = lent
        self._busy: set[str] = set()
        self._reserved: Counter[str] = Counter()

    @contextmanager
    def take(self, preferred: str | None = None, own: str | None = None, prefix: str = "") -> Iterator[str]:
        """A lane for one activity. Of the reserved lanes, only the caller's `own` may be taken."""
        name = self._free(preferred, own, prefix)
        self._busy.add(name)
        try:
            yield name
        finally:
            self._busy.discard(name)

    @contextmanager
    def reserve(self, preferred: str | None, own: str | None) -> Iterator[str]:
        """A lane for a workspace, which may take over its parent's `own` lane if no sibling has."""
        name = self._free(preferred, own if self._reserved[own or ""] == 1 else None, "")
        self._reserved[name] += 1
        try:
            yield name
        finally:
            self._reserved[name] -= 1

    def _free(self, preferred: str | None, own: str | None, prefix: str) -> str:
        stem = f"{self._lent}.{prefix}" if self._lent else prefix
        first = filter(None, [preferred, None if prefix else self._lent])
        names = itertools.chain(first, (f"{stem}{n}" for n in itertools.count(1)))
        return next(name for name in names if name not in self._busy and (name == own or not self._reserved[name]))
