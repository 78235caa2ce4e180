"""The parts of a call that are judged one by one."""

from dataclasses import dataclass
from typing import Literal

from doggedly.core.policy.boundaries import PathBoundaries
from doggedly.core.policy.shell_parser import plain
from doggedly.core.text import headline


@dataclass(frozen=True)
class Action:
    kind: Literal["command", "write", "read", "fetch", "tool", "other"]
    """`tool` is the call of a tool as such, and `other` a call that cannot be read."""
    subjects: tuple[str, ...] = ()
    """The spellings of the command, path or URL. An allow rule for a path has to match the first, the real one."""
    concern: str = ""
    """Why the default policy asks, if it does."""
    reads_only: bool = False
    needs_listing: bool = True
    """Whether `allowed_tools` has to cover it. What a covered command does in turn needs no entry of its own."""
    command: "Action | None" = None
    """The command that writes this path, or that wraps this command."""
    targets: tuple[str, ...] = ()
    """The containers, databases and the like that `concern` is about. It falls away if the agent made them all."""
    creates: tuple[str, ...] = ()


def on_path(
    boundaries: PathBoundaries,
    path: str,
    cwd: str,
    how: Literal["read", "write", "replace", "delete"],
    command: Action | None = None,
) -> Action:
    """The action on a path. To replace or delete a link leaves what it points to alone."""
    real = boundaries.locate(path, cwd, follow=how in ("read", "write"))
    subjects = () if real is None else (real, boundaries.locate(path, cwd, follow=False) or real)
    if how == "read":
        return Action("read", subjects, reads_only=True, needs_listing=command is None, command=command)
    verb, concern = "deletes" if how == "delete" else "writes", ""
    if real is None:
        concern = f"It {verb} {headline(plain(path), 200)}, and where that lies is known only when it runs."
    elif not boundaries.may_write(real, whole_tree=how == "delete"):
        concern = f"It {verb} {headline(real, 200)}, outside the agent's folder."
    return Action("write", subjects, concern, needs_listing=command is None, command=command)
