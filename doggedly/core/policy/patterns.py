"""Whether a rule covers a part of a call."""

import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from urllib.parse import urlsplit

from doggedly.core.paths import matching
from doggedly.core.policy.actions import Action
from doggedly.core.policy.boundaries import PathBoundaries, within
from doggedly.model.task.permissions import split_rule

_KINDS = {"bash": "command", "webfetch": "fetch"} | dict.fromkeys(("edit", "write", "patch"), "write")
_KINDS |= dict.fromkeys(("read", "grep", "glob"), "read")


@dataclass(frozen=True)
class Rule:
    text: str
    boundaries: PathBoundaries

    @cached_property
    def _parts(self) -> tuple[str, str | None]:
        name, pattern = split_rule(self.text)
        return name, None if pattern == "*" else pattern

    def names(self, tool: str) -> bool:
        """Whether the rule names a tool. A rule may name a whole MCP server, and a patch both edits and writes."""
        name = self._parts[0]
        return fnmatchcase(tool, name) or tool.startswith(f"{name}__") or (tool, _KINDS.get(name)) == ("patch", "write")

    def catches(self, tool: str, action: Action) -> bool:
        """Whether a `deny` or `ask` rule covers an action. Any spelling is enough."""
        return self._covers(tool, action) if self._parts[1] is None else self._matches(action, action.subjects)

    def grants(self, tool: str, action: Action) -> bool:
        """Whether an `allow` rule or an entry of `allowed_tools` covers an action."""
        pattern = self._parts[1]
        if pattern is None:
            return self._covers(tool, action)
        if self._matches(action, action.subjects if action.kind == "command" else action.subjects[:1]):
            return True
        # A rule for a wrapper reaches the command inside only if it names that too.
        reaches = action.kind != "command" or (
            action.subjects and action.subjects[-1].partition(" ")[0] in pattern.split()
        )
        return bool(reaches) and action.command is not None and self.grants(tool, action.command)

    def _covers(self, tool: str, action: Action) -> bool:
        """A bare `Bash` also covers a command that another tool carries."""
        return self.names(tool) or (self._parts[0], action.kind) == ("bash", "command")

    def _matches(self, action: Action, subjects: tuple[str, ...]) -> bool:
        name, pattern = self._parts
        if pattern is None or _KINDS.get(name) != action.kind:
            return False
        if action.kind == "command":
            return any(fnmatchcase(subject, glob) for subject in subjects for glob in self._command_globs)
        if action.kind == "fetch":
            return any(_is_url(subject, pattern) for subject in subjects)
        if not pattern.startswith(("/", "~", "..")):
            lane = self.boundaries.real_lane
            inside = [path[len(lane) :] for path in subjects if within(path, lane)]
            return bool(matching(inside, [pattern if "/" in pattern.rstrip("/") else f"**/{pattern}"]))
        return bool(matching(subjects, self._path_globs))

    @cached_property
    def _command_globs(self) -> tuple[str, str]:
        pattern = " ".join(re.sub("['\"]", "", self._parts[1] or "").split())
        glob = re.sub(r"[?[]", r"[\g<0>]", re.sub(r":\*$", " *", pattern))
        return glob, glob.removesuffix(" *")

    @cached_property
    def _path_globs(self) -> tuple[str, str]:
        pattern = self._parts[1] or ""
        glob = posixpath.join(
            self.boundaries.lane, self.boundaries.home + pattern[1:] if pattern[0] == "~" else pattern
        )
        return glob, self.boundaries.resolve(glob)


def _is_url(url: str, pattern: str) -> bool:
    """Hosts are compared apart from paths, so that `*` in a host cannot reach into a path."""
    given, wanted = (
        urlsplit(text if "://" in text else f"//{text}")
        for text in (url.strip().replace("\\", "/"), pattern.removeprefix("domain:").strip())
    )
    return (
        fnmatchcase((given.hostname or "").rstrip("."), wanted.hostname or "")
        and wanted.scheme in ("", given.scheme)
        and wanted.port in (None, given.port)
        and fnmatchcase(given.path or "/", wanted.path or "*")
    )
