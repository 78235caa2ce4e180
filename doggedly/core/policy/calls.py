"""Reads a tool call of any agent as a list of actions."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from doggedly.core.policy import tools
from doggedly.core.policy.actions import Action, on_path
from doggedly.core.policy.boundaries import PathBoundaries, is_stream
from doggedly.core.policy.commands import actions_of_command
from doggedly.core.policy.shell_parser import MARK, Unreadable

MAX_COMMAND = 1_000_000
MAX_PATHS = 5_000
COMMAND_KEYS = ("command", "cmd", "input")
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "file", "filename", "paths", "source", "destination")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_FILE_TOOLS = ("read", "grep", "glob", "edit", "write", "patch")


def is_known(tool: str) -> bool:
    """Whether the policy knows a tool by its name alone."""
    return tool in ("bash", "monitor", "webfetch", *_FILE_TOOLS) or tool in tools.HARMLESS


def actions_of_call(tool: str, arguments: Mapping[str, Any], boundaries: PathBoundaries) -> list[Action]:
    folder = arguments.get("workdir") or arguments.get("cwd") or ""
    cwd = posixpath.join(boundaries.lane, _home(folder, boundaries))
    if tool == "bash":
        return _commands([next((arguments[key] for key in COMMAND_KEYS if key in arguments), None)], cwd, boundaries)
    if tool == "monitor" and isinstance(socket := arguments.get("ws"), dict) and "command" not in arguments:
        return [Action("fetch", (str(socket.get("url", "")),), reads_only=True)]
    if tool == "webfetch":
        return [Action("fetch", (str(arguments.get("url", "")),), reads_only=True)]
    if tool in ("read", "grep", "glob"):
        return [on_path(boundaries, _home(path, boundaries), cwd, "read") for path in _paths(arguments) or ["."]]
    if tool not in _FILE_TOOLS:
        carried = [] if tool in tools.HARMLESS else tools.carried_commands(arguments)
        concern = "" if carried and not tool.startswith("mcp__") else tools.concern(tool, arguments)
        itself = Action("tool", concern=concern, reads_only=tool in tools.READING)
        return [itself, *(_commands(carried, cwd, boundaries) if carried else [])]
    paths = _paths(arguments) + (_patched(arguments) if tool == "patch" else [])
    if not 0 < len(paths) <= MAX_PATHS:
        raise Unreadable("it names too many files" if paths else "it names no file")
    written = [on_path(boundaries, _home(path, boundaries), cwd, "write") for path in paths if not is_stream(str(path))]
    return written or [Action("write")]


def _commands(commands: list[Any], cwd: str, boundaries: PathBoundaries) -> list[Action]:
    actions = [action for command in commands for action in actions_of_command(_text(command), cwd, boundaries)]
    return actions or [Action("command", reads_only=True)]


def _text(command: Any) -> str | list[str]:
    words: list[Any] = command if isinstance(command, list) else [command]
    if not all(isinstance(word, str) and MARK not in word for word in words):
        raise Unreadable("its command is missing or is not text")
    if sum(map(len, words)) > MAX_COMMAND:
        raise Unreadable(f"it is longer than {MAX_COMMAND:,} characters")
    return command if isinstance(command, str) else words


def _paths(arguments: Mapping[str, Any]) -> list[Any]:
    values = [arguments[key] for key in _PATH_KEYS if arguments.get(key)]
    return [path for value in values for path in (value if isinstance(value, list) else [value])]


def _patched(arguments: Mapping[str, Any]) -> list[Any]:
    paths = [path.strip() for text in arguments.values() if isinstance(text, str) for path in _PATCHED.findall(text)]
    for change in arguments.get("changes") or []:
        paths.append(change.get("path") if isinstance(change, dict) else change)
    return paths


def _home(path: Any, boundaries: PathBoundaries) -> str:
    if not isinstance(path, str) or MARK in path:
        raise Unreadable("a path in it is not text")
    return boundaries.home + path[1:] if f"{path}/".startswith("~/") else path
