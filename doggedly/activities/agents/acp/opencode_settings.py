"""OpenCode's own `permission` settings, which the settings that make it ask about every call would replace."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from doggedly.activities.agents.acp import jsonc
from doggedly.activities.agents.acp.calls import Json
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot, as_first_read, down_to, text_of
from doggedly.core.policy import PathBoundaries, actions_in
from doggedly.model.task.permissions import tool_name

NAMES = ("opencode.json", "opencode.jsonc")
_BUILT_IN = {"read": {"*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"}}
_KEYS = {"write": "edit", "patch": "edit", "agent": "task"}


def repository_files(snapshot: SettingsSnapshot, folder: Path) -> dict[str, Json]:
    names = (each / inner / name for each in down_to(folder) for inner in ("", ".opencode") for name in NAMES)
    return {
        str(name): jsonc.parse(text_of(snapshot.files / name)) for name in names if (snapshot.files / name).is_file()
    }


def layers(snapshot: SettingsSnapshot, folder: Path) -> list[list[Any]]:
    """The user's `permission` values, and the repository's. Each list is judged alone, so neither loosens the other."""
    own = as_first_read(snapshot, "opencode", lambda: {"permissions": _users(snapshot.env)})["permissions"]
    return [[_BUILT_IN, *own], [found.get("permission") for found in repository_files(snapshot, folder).values()]]


def verdict(
    layers: list[list[Any]], tool: str, arguments: Mapping[str, Any], boundaries: PathBoundaries
) -> tuple[str, str] | None:
    """`deny` or `ask` with its rule, if the settings say so of a part of a call. The last matching rule counts."""
    name = tool_name(tool)
    key = "_".join(tool.split("__")[1:]) if tool.startswith("mcp__") else _KEYS.get(name, name)
    kind = {"bash": "command", "edit": "write", "read": "read", "webfetch": "fetch"}.get(key)
    parts = [act.subjects for act in actions_in(tool, arguments, boundaries) or [] if act.kind == kind and act.subjects]
    found = []
    for rules in (list(_rules(layer, key, boundaries.home)) for layer in layers):
        for subjects in parts or [(str(arguments.get("command") or arguments.get("pattern") or "*"),)]:
            texts = [*subjects, *(subject.removeprefix(f"{boundaries.real_lane}/") for subject in subjects)]
            found += [rule for rule in rules if any(_matches(text, rule[1]) for text in texts)][-1:]
    return next(
        (
            (action, f"{key}: {rule}")
            for action in ("deny", "ask")
            for found_action, rule in found
            if found_action == action
        ),
        None,
    )


def _users(env: Mapping[str, str]) -> list[Any]:
    folder = Path(env.get("XDG_CONFIG_HOME") or Path(env.get("HOME") or Path.home(), ".config"), "opencode")
    files = [folder / name for name in ("config.json", *NAMES)]
    files += [Path(env["OPENCODE_CONFIG"])] if env.get("OPENCODE_CONFIG") else []
    files += [Path(env["OPENCODE_CONFIG_DIR"], name) for name in NAMES if env.get("OPENCODE_CONFIG_DIR")]
    texts = [*map(text_of, files), env.get("OPENCODE_CONFIG_CONTENT", "")]
    return [*(jsonc.parse(text).get("permission") for text in texts), jsonc.parse(env.get("OPENCODE_PERMISSION", ""))]


def _rules(layer: list[Any], key: str, home: str) -> list[tuple[str, str]]:
    rules = []
    for permission in filter(None, layer):
        for tool, given in (permission if isinstance(permission, dict) else {"*": permission}).items():
            if _matches(key, tool):
                for pattern, action in (given if isinstance(given, dict) else {"*": given}).items():
                    rules.append((action, re.sub(r"^(~|\$HOME)(?=/)", lambda _: home, pattern)))
    return rules


def _matches(text: str, pattern: str) -> bool:
    glob = pattern.replace("[", "[[]")
    return fnmatchcase(text, glob) or fnmatchcase(text, glob.removesuffix(" *"))
