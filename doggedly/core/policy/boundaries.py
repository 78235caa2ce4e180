"""Where an agent works, and which paths lie outside it."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from doggedly.core.policy.shell_parser import MARK, Unreadable

_MAX_PATH = 4096
_STREAM = re.compile(r"/dev/(null|zero|stdout|stderr|stdin|tty|fd/\d+)|/proc/self/fd/\d+")
_EXPANSION = re.compile(f"{MARK}[^{MARK}]*{MARK}?")


@dataclass(frozen=True)
class PathBoundaries:
    lane: str
    home: str
    writable: Sequence[str]
    """Further folders that the agent may write."""
    resolve: Callable[[str], str]
    """Follows links, as `os.path.realpath` does."""
    guarded: Sequence[str] = ()
    """Folders that count as outside even within a writable one."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The agent's environment, which tells paths and the hosts of servers."""
    isolated: bool = False
    """Whether the agent has a machine of its own, such as a container, with no process of the user's."""
    is_foreign: Callable[[int], bool] = lambda _: False
    """Whether a process with this id runs that the agent did not start."""

    @cached_property
    def real_lane(self) -> str:
        return self.resolve(self.lane)

    @cached_property
    def _folders(self) -> tuple[list[str], list[str]]:
        return [self.resolve(path) for path in self.writable], [self.resolve(path) for path in self.guarded]

    def locate(self, path: str, cwd: str, *, follow: bool = True) -> str | None:
        """The real path, or None if it starts with an unknown value. One further in stands for any name."""
        path = posixpath.join("" if path.startswith(MARK) else cwd, path)
        if path.startswith(MARK):
            return None
        path = _EXPANSION.sub("*", path)
        if len(path) > _MAX_PATH:
            raise Unreadable("a path in it is too long")
        folder, name = posixpath.split(path)
        if follow or name in ("", ".", ".."):
            return self.resolve(path)
        return posixpath.join(self.resolve(folder), name)

    def may_write(self, path: str, *, whole_tree: bool = False) -> bool:
        if within(path, self.real_lane):
            return True
        writable, guarded = self._folders
        if any(within(path, folder) for folder in guarded):
            return False
        if whole_tree and any(_overlaps(path, folder) for folder in (*guarded, self.real_lane)):
            return False
        return any(within(path, folder) for folder in writable)


def is_stream(path: str) -> bool:
    return bool(_STREAM.fullmatch(path)) or path.startswith(f"{MARK}>(")


def within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _overlaps(glob: str, folder: str) -> bool:
    pairs = zip(glob.rstrip("/").split("/"), folder.split("/"), strict=False)
    return all(name == part or fnmatchcase(name, part) for part, name in pairs)
