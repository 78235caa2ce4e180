"""The `Sandbox` protocol: the place where a lane's processes run.

A sandbox shows the lane, its scratch folder and whatever else is needed at the paths that they have on the worker.
It runs nothing itself: it names a command for the worker to start, whose streams, signals and exit code stand for
those of the real process. For a remote sandbox that command is a client that also carries the files.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from doggedly.activities.environments.container_rules import is_system_path
from doggedly.core.sandbox.refusals import Refusal


@dataclass(frozen=True)
class Needs:
    """What a program needs of the worker's machine in order to run in an isolated sandbox."""

    files: Sequence[str | Path] = ()
    """Absolute paths of files or folders that it reads."""
    folders: Sequence[str | Path] = ()
    """Folders that it writes. Its own state belongs under HOME, which lasts as long as the lane."""
    logins: Sequence[str] = ()
    """Variables of which one must be set. They are taken from the user's shell."""
    variables: Sequence[str] = ()
    """Further variables to take, if they are set."""
    online: bool = False
    """Whether the program must reach a model's provider."""
    trial: Sequence[str] = ()
    """A command that spends nothing, and succeeds if the program can start."""
    shares_files: bool = False
    """Whether the driver must see what the program writes at once, and not a moment later as in a mirror."""


def named_files(words: Iterable[str]) -> list[str]:
    """The worker's files that a command line names by an absolute path. One in a system folder is the image's."""
    return [word for word in words if word.startswith("/") and not is_system_path(word) and os.path.isfile(word)]  # noqa: PTH113


@dataclass(frozen=True)
class ProcessSpec:
    """What the worker starts, in the same working folder."""

    argv: list[str]
    env: dict[str, str]


class Sandbox(Protocol):
    @property
    def isolated(self) -> bool:
        """Whether the worker's own files and programs are out of reach."""

    @property
    def confined(self) -> bool:
        """Whether another program wraps each process, and exits with 128 + N if a signal N ends that."""

    @property
    def shares_loopback(self) -> bool:
        """Whether one process can reach a server that another has started."""

    @property
    def env(self) -> dict[str, str]:
        """The whole environment of a process here. It may block."""

    def granting(self, needs: Needs) -> "Sandbox":
        """The same sandbox, with these needs met instead of any others."""

    def verify(self) -> None:
        """Raises `SetupError` unless the sandbox works and its needs are met. It blocks, and spends nothing."""

    def shell(self, command: str) -> list[str]:
        """The arguments that run a command line here."""

    def launch(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> ProcessSpec: ...

    def refusals(self, output: str) -> list[Refusal]:
        """What the sandbox has kept from a process, as far as its output shows. It blocks."""

    def shared(self) -> list[str]:
        """The paths here, besides the lane's own, at which a write changes the user's files."""
