"""What Doggedly reads from a forge, in the same shape for all of them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

PullState = Literal["open", "merged", "closed"]


@dataclass(frozen=True)
class User:
    name: str
    id: int = 0
    is_bot: bool = False


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    state: PullState
    title: str
    """Without a prefix that marks a draft."""
    body: str
    draft: bool
    head: str
    """The commit."""
    base: str
    """The branch."""
    may_conflict: bool
    node: str = ""
    """Its id in GitHub's GraphQL API."""


@dataclass(frozen=True)
class Comment:
    key: str
    """Unique among the comments of all kinds on one pull request."""
    author: User
    body: str
    at: datetime
    asks_for_change: bool = False
    """It is in a review thread that is not known to be resolved, or is a review that requests changes."""
    thread: str = ""
    path: str = ""
    line: int = 0
    """Below zero for a line that the change removed."""
    node: str = ""
    """Its id in GitHub's GraphQL API."""


@dataclass(frozen=True)
class FailedJob:
    name: str
    summary: str = ""
    log: str = ""
    """The path of its log in the API."""


@dataclass(frozen=True)
class Issue:
    number: int
    url: str
    title: str
    body: str
    author: User
    changed: datetime
