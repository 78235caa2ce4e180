"""The folder in which Codex finds the user's login, settings and transcripts."""

import os
import tomllib
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from doggedly.core.sandbox.agents import FOLDERS
from doggedly.workspace import files

MIRROR = "doggedly"
NOT_SHARED = (MIRROR, "rules", "tmp", ".tmp")
_SETTINGS = FOLDERS["codex"][0].settings.replace("/", "").split()
ASKING = """\
def asking_rule(pattern, decision = "allow", **rest):
    prefix_rule(pattern = pattern, decision = "prompt" if decision == "allow" else decision, **rest)
"""


def users(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))


def key_variable(env: Mapping[str, str]) -> str | None:
    """The variable to take OpenAI's key from. A login, which may be in the keyring, comes before OPENAI_API_KEY."""
    logged_in = (users(env) / "auth.json").exists() or _uses_keyring(_config(env))
    names = ("CODEX_API_KEY",) if logged_in else ("CODEX_API_KEY", "OPENAI_API_KEY")
    return next((name for name in names if env.get(name)), None)


def login_settings(env: Mapping[str, str]) -> str:
    config = _config(env)
    name = config.get("model_provider", "")
    provider = config.get("model_providers", {}).get(name, "")
    urls = [config.get(key, "") for key in ("openai_base_url", "chatgpt_base_url")]
    return f"{name} {provider} {urls} {'keyring' * _uses_keyring(config)}"


def _config(env: Mapping[str, str]) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return tomllib.loads((users(env) / "config.toml").read_text("utf-8-sig"))
    return {}


def _uses_keyring(config: Mapping[str, Any]) -> bool:
    return config.get("cli_auth_credentials_store") in ("keyring", "auto")


def mirrored(home: Path) -> Path | None:
    """For a user who has rules: a folder of links to `home`, in which a rule that allows a command asks instead.

    Codex runs what a rule allows without a word to its client, and its server has no setting against that.
    """
    if not (rules := sorted(home.glob("rules/*.rules"))):
        return None
    mirror = home / MIRROR
    files.make_folder(home, Path(MIRROR, "rules"))
    for shared in ("sessions", "thread-writer-locks"):
        (home / shared).mkdir(exist_ok=True)
    for entry in home.iterdir():
        if entry.name not in NOT_SHARED and ".sqlite" not in entry.name:
            link, target = mirror / entry.name, Path("..", entry.name)
            if entry.name in _SETTINGS and os.path.lexists(link) and os.path.realpath(link) != os.path.realpath(entry):
                files.remove(link)  # A session can write the mirror, and must not choose the next one's settings.
            with suppress(FileExistsError):
                link.symlink_to(target)
    for file in rules:
        draft = mirror / "rules" / uuid.uuid4().hex  # Sessions start side by side, and none may read half a file.
        draft.write_text(ASKING + file.read_text("utf-8-sig").replace("prefix_rule", "asking_rule"), "utf-8")
        draft.replace(mirror / "rules" / file.name)
    for copy in mirror.glob("rules/*.rules"):
        if not (home / "rules" / copy.name).exists():
            copy.unlink(missing_ok=True)
    return mirror
