"""Claude Code's permission rules, moved from the user's checkout to a lane. These are pure functions."""

import posixpath
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from doggedly.core.policy import PathBoundaries, caught_by
from doggedly.model.task.permissions import split_rule, tool_name

_ON_PATHS = ("read", "grep", "glob", "edit", "write")
_NAMED_BY = {"agent": "subagent_type", "skill": "skill"}


def anchored(rule: str, *, root: Path, cwd: Path, home: Path, checkout: Path, lane: Path) -> list[str]:
    """The rule with a path from `//`, once for the lane and once for the checkout if it lies there.

    `root` is where a path that starts with one `/` begins, and `cwd` where a relative one does.
    """
    tool, pattern = split_rule(rule)
    if tool not in _ON_PATHS or pattern in (None, "", "*") or pattern.startswith("!"):
        return [rule]
    if pattern.startswith("//"):
        path = pattern[1:]
    elif pattern.startswith(("/", "~/")):
        path = f"{root if pattern[0] == '/' else home}/{pattern.partition('/')[2]}"
    else:  # As in .gitignore, a lone name matches at any depth.
        pattern = pattern.removeprefix("./")
        path = f"{cwd}/{'' if '/' in pattern.removesuffix('/**').rstrip('/') else '**/'}{pattern}"
    path = posixpath.normpath(path)
    paths = [path, f"{lane}{path.removeprefix(str(checkout))}"] if Path(path).is_relative_to(checkout) else [path]
    return [f"{rule.partition('(')[0].strip()}(/{each})" for each in dict.fromkeys(paths)]


def asking(rules: Sequence[str], tool: str, arguments: Mapping[str, Any], boundaries: PathBoundaries) -> str | None:
    """The first of the anchored `ask` rules that covers a call."""
    for rule in rules:
        name, pattern = split_rule(rule)
        if pattern and name in _NAMED_BY:
            value = str(arguments.get(_NAMED_BY[name], "general-purpose")).lstrip("/")
            caught = name == tool_name(tool) and fnmatchcase(value, pattern.removesuffix(":*").removesuffix(" *"))
        elif pattern and name not in (*_ON_PATHS, "bash", "webfetch"):
            caught = name == tool_name(tool)  # A pattern that only Claude Code can read asks about every call.
        else:
            caught = caught_by(rule.replace("(//", "(/", 1) if name in _ON_PATHS else rule, tool, arguments, boundaries)
        if caught:
            return rule
    return None
