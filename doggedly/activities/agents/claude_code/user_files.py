"""The user's own files for Claude Code, as they were when the run first needed them."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from doggedly.activities.agents.common.settings_snapshot import (
    INSTRUCTIONS,
    SettingsSnapshot,
    as_first_read,
    kept_in,
    text_of,
    untracked_copies,
    with_imports,
)
from doggedly.model.errors import SetupError
from doggedly.workspace import files

Json = dict[str, Any]

LOGIN_KEYS = (
    *("env", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper"),
    *("otelHeadersHelper", "forceLoginMethod", "forceLoginOrgUUID"),
)
LOCAL = ".claude/settings.local.json"
_LOGIN = "claude-code-login"
_RULES = "claude-code"
_TREES = ("agents", "commands", "rules", "output-styles")


def config_dir(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or home(env) / ".claude")


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def read_json(path: Path) -> Json:
    """Raises `ValueError` or `OSError`. A missing or empty file has no settings."""
    found = json.loads(path.read_bytes().strip() or b"{}") if path.is_file() else {}
    if not isinstance(found, dict):
        raise ValueError("it does not hold an object")
    return found


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def own_settings(path: Path, shown: Path | None = None) -> Json:
    """To go on without a file of the user's could send the prompt past their gateway, or a denied file with it."""
    try:
        return read_json(path)
    except (OSError, ValueError, RecursionError) as error:
        raise SetupError(
            f"Cannot read Claude Code's settings in {shown or path}: {error}. Correct that file."
        ) from None


def settings(snapshot: SettingsSnapshot) -> Json:
    """The user's settings.json, with their own MCP servers by project under `projects`."""

    def part(*, login: bool) -> Json:
        return {key: value for key, value in _read(snapshot).items() if (key in LOGIN_KEYS) == login}

    rules = as_first_read(snapshot, _RULES, lambda: part(login=False))
    return rules | as_first_read(snapshot, _LOGIN, lambda: part(login=True))


def forget_login(snapshot: SettingsSnapshot) -> None:
    """Has the next session read the login again, so that a person can replace a key that was refused."""
    if snapshot.kept:
        (snapshot.kept / f"{_LOGIN}.json").unlink(missing_ok=True)


def instructions(snapshot: SettingsSnapshot, scratch: Path) -> Path:
    """A copy of the user's instructions, skills, sub-agents and commands, laid out as a project's `.claude`."""
    copy = (snapshot.kept or scratch) / "claude-code"
    with FileLock(copy.with_name("lock")):
        if not copy.exists():
            files.remove(draft := copy.with_suffix(".draft"))
            _copy_instructions(snapshot, draft)
            draft.rename(copy)
    return copy


def variables(run_folder: Path, env: Mapping[str, str] | None) -> list[dict[str, str]]:
    """The variables and headers in a run's copies of the user's settings, for the redactor.

    With `env`, also those in the files themselves, which a session may be about to copy.
    """
    kept, tables = kept_in(run_folder), []
    paths = [*kept.glob("*.json"), *untracked_copies(run_folder)]
    for path in paths + ([] if env is None else [config_dir(env) / "settings.json", _state_file(env)]):
        if path.suffix == ".json":
            with suppress(OSError, ValueError, RecursionError):
                tables += variables_in(read_json(path))
    return tables


def variables_in(value: Any) -> list[dict[str, str]]:
    """Every table of variables or headers in settings."""
    tables = [mapping(mapping(value).get(key)) for key in ("env", "headers")]
    found = [{name.replace("-", "_"): str(text) for name, text in table.items()} for table in tables if table]
    return [*found, *(table for inner in mapping(value).values() for table in variables_in(inner))]


def _state_file(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or home(env), ".claude.json")


def _read(snapshot: SettingsSnapshot) -> Json:
    found, state = own_settings(config_dir(snapshot.env) / "settings.json"), {}
    with suppress(OSError, ValueError):  # Claude Code owns this file, and repairs it.
        state = read_json(_state_file(snapshot.env))
    projects = {
        path: {key: project.get(key) for key in ("mcpServers", "disabledMcpServers", "disabledMcpjsonServers")}
        for path, project in mapping(state.get("projects")).items()
        if Path(path).is_relative_to(snapshot.checkout) and isinstance(project, dict)
    }
    return found | {"mcpServers": mapping(state.get("mcpServers")), "projects": projects}


def _copy_instructions(snapshot: SettingsSnapshot, target: Path) -> None:
    source = config_dir(snapshot.env)
    (target / "rules" / "user").mkdir(parents=True)
    for tree in _TREES:
        into = target / tree / "user" if tree == "rules" else target / tree
        for folder, _, names in os.walk(source / tree, followlinks=True):
            for path in (Path(folder, name) for name in names if name.endswith(".md")):
                (copy := into / path.relative_to(source / tree)).parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(text_of(path), "utf-8")
    for skill in (path.parent for path in source.glob("skills/*/SKILL.md") if path.is_file()):
        (copy := target / "skills" / skill.name).mkdir(parents=True)
        shutil.copyfile(skill / "SKILL.md", copy / "SKILL.md")
        for entry in skill.iterdir():  # A skill may bring a whole program.
            if entry.name != "SKILL.md":
                (copy / entry.name).symlink_to(entry.absolute())
    above = [
        folder / name for folder in reversed(snapshot.checkout.parents) for name in ("CLAUDE.md", "CLAUDE.local.md")
    ]
    own = [snapshot.checkout / name for name in sorted(snapshot.untracked) if Path(name).name in INSTRUCTIONS]
    outside = [path for path in with_imports(own, home(snapshot.env)) if not path.is_relative_to(snapshot.checkout)]
    for number, path in enumerate(with_imports([source / "CLAUDE.md", *above, *outside], home(snapshot.env))):
        (target / "rules" / "user" / f"{number:03}-{path.stem}.md").write_text(text_of(path), "utf-8")
