"""Where an agent works, and which paths lie outside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    lane: str
    home: str
    writable: Sequence[str]
    """Further folders that the agent may write."""
    resolve: Callable[[str], str]
    """Follows links, as `os.path.realpath` does."""
    guarded: Sequence[str] = ()
    """Folders that count as outside even within a writable one."""
