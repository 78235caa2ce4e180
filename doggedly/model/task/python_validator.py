"""The argument and the result of a `python` validator's function."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class CheckContext:
    path: Path
    """The top of a checkout of the commit. Changes to it are thrown away."""
    commit: str
    base: str
    """The commit that the run started from."""
    changed: list[str]
    """The paths that differ between the two, deleted ones too."""
    run: str
    goal: str | None
    args: dict[str, Any]
    """The validator's `config.args`."""


@dataclass(frozen=True)
class CheckResult:
    passed: bool
    summary: str = ""
    """One line, for the report and the next attempt."""
    score: float | None = None
    details: str = ""
