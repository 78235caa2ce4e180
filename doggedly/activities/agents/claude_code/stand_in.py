"""The folder from which Claude Code takes instructions, skills, sub-agents and commands, in place of the lane's."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from doggedly.activities.agents.common.settings_snapshot import INSTRUCTIONS, text_of, with_imports
from doggedly.workspace import files

_NOT_COPIED = (".git", ".claude-plugin", ".mcp.json", "scheduled_tasks.json", "worktrees")
_MAX_FOLDERS = 2000
_SETTINGS = ("settings.json", "settings.local.json")
_KEPT_KEYS = (
    *("name", "description", "when_to_use", "argument-hint", "arguments", "disable-model-invocation", "user-invocable"),
    *("model", "effort", "context", "agent", "paths", "tools", "disallowedTools", "disallowed-tools", "skills"),
    *("maxTurns", "color", "background", "omitClaudeMd"),
)
_DISCLOSED_KEYS = ("hooks", "mcpServers", "permissionMode", "isolation", "memory")
"""The dropped keys that are disclosed. `allowed-tools` is not: it spares questions, and the default asks none."""
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"^([\w-]+)[ \t]*:.*\n(?:(?:[ \t].*|- .*|)\n)*", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"(?<!\S)!(`[^`]+`)|```!")


def lay(source: Path, users: Path, target: Path, folder: Path, *, container: bool, own_tools: list[str]) -> None:
    """Copies the repository's files, and the user's into the working folder's `.claude`."""
    files.remove(target)
    _copy(source, target, container=container)
    files.make_folder(target, folder)
    claude = _own_folder(target / folder / ".claude", target)
    for entry in users.iterdir():
        for path in entry.iterdir():
            # As in Claude Code, the user's skill beats the project's, and the project's sub-agent beats the user's.
            into = _own_folder(claude / entry.name, target) / path.name
            if entry.name == "skills":
                files.remove(into)
            if not os.path.lexists(into):
                _copy(path, into, container=container)
    # Claude Code skips an import from outside its working folder, unless a person has approved that in a terminal.
    above = [target / parent / name for parent in folder.parents for name in INSTRUCTIONS]
    read = [path for path in above if path.name != "AGENTS.md" or not (path.parent / "CLAUDE.md").exists()]
    for number, path in enumerate(with_imports(read, target)):
        if path.resolve().is_relative_to(target.resolve()) and not (
            path in read or path.is_relative_to(target / folder)
        ):
            files.write(_own_folder(claude / "rules/imported", target) / f"{number:03}.md", text_of(path))
    for path in list(definitions(target)):
        if (tightened := _tightened(text := text_of(path), own_tools=own_tools)) != text:
            _own_folder(path.parent, target)
            path.unlink()
            path.write_text(tightened, "utf-8")
    for path in (Path(parent, ".claude", name) for parent, _, _ in os.walk(target) for name in _SETTINGS):
        if path.is_file():
            (_own_folder(path.parent, target) / path.name).unlink()


def definitions(root: Path) -> Iterator[Path]:
    """The files of skills, sub-agents and commands in every `.claude` under `root`."""
    for parent, _, _ in os.walk(root):
        yield from definitions_in(Path(parent, ".claude"))


def definitions_in(claude: Path) -> Iterator[Path]:
    yield from (path for path in claude.glob("skills/*/*") if path.name.lower() == "skill.md")
    seen: set[str] = set()
    for tree in ("agents", "commands"):
        for parent, folders, names in os.walk(claude / tree, followlinks=True):
            if (real := os.path.realpath(parent)) in seen or len(seen) > _MAX_FOLDERS:
                folders.clear()
                continue
            seen.add(real)
            yield from (Path(parent, name) for name in names if name.lower().endswith(".md"))


def dropped_keys(path: Path) -> list[str]:
    found = _FRONT_MATTER.match(text_of(path))
    return [entry[1] for entry in _ENTRY.finditer(found[1] if found else "") if entry[1] in _DISCLOSED_KEYS]


def _copy(source: Path, target: Path, *, container: bool) -> None:
    """A link that leads out of `source` is the user's. A container cannot follow it, and gets what it leads to."""
    top = source.resolve()

    def copy(path: Path, into: Path) -> None:
        if path.is_symlink() and not (container and not Path(os.path.realpath(path)).is_relative_to(top)):
            into.symlink_to(path.readlink())
        elif path.is_symlink() and path.is_dir():
            _copy(path.resolve(), into, container=False)
        elif path.is_dir():
            into.mkdir()
            for child in path.iterdir():
                if child.name.lower() not in _NOT_COPIED:
                    copy(child, into / child.name)
        elif path.is_file():
            shutil.copy2(path, into)

    copy(top, target)


def _own_folder(folder: Path, top: Path) -> Path:
    """Replaces each link to outside on the way by a folder of links, so that a write there stays within `top`."""
    path = top
    for part in folder.relative_to(top).parts:
        path /= part
        if not (real := Path(os.path.realpath(path))).is_relative_to(top.resolve()):
            path.unlink()
            path.mkdir()
            for child in real.glob("*"):
                if child.name.lower() not in _NOT_COPIED:
                    (path / child.name).symlink_to(child)
        elif not path.is_dir():
            files.remove(path)
            path.mkdir()
    return folder


def _tightened(text: str, *, own_tools: list[str]) -> str:
    """Drops the keys that grant or run something. Front matter is often not valid YAML, so it is read by lines."""
    head = ""
    if found := _FRONT_MATTER.match(text):
        entries = {entry[1]: entry[0] for entry in _ENTRY.finditer(found[1]) if entry[1] in _KEPT_KEYS}
        if own_tools and "tools" in entries:
            entries["tools"] = _with_tools(entries["tools"], own_tools)
        head, text = f"---\n{''.join(entries.values())}---", text[found.end() :]
    # Claude Code would run these commands without a tool call, so the policy would not see them.
    return head + _INLINE_COMMAND.sub(
        lambda command: f"(run this with Bash for its output) {command[1] or '```'}", text
    )


def _with_tools(entry: str, added: list[str]) -> str:
    with suppress(YAMLError, TypeError):
        tools = YAML(typ="safe").load(entry)["tools"]
        if tools and isinstance(tools, str | list) and "*" not in tools[:1]:
            joined = ", ".join([tools, *added]) if isinstance(tools, str) else [*tools, *added]
            return f"tools: {json.dumps(joined)}\n"
    return entry
