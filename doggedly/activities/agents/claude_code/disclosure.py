"""What the user is told of Claude Code's settings: the login that pays, what runs, and what is left out."""

import re
import sys
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

from doggedly.activities.agents.claude_code import config, stand_in, user_files
from doggedly.activities.agents.claude_code.config import Config
from doggedly.activities.agents.claude_code.user_files import Json, listed
from doggedly.activities.agents.common.settings import host
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot, down_to
from doggedly.core.secrets import Redactor

KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "apiKeyHelper", "CLAUDE_CODE_OAUTH_TOKEN")
"""In the order in which Claude Code tries them."""
CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("Amazon Bedrock", "ANTHROPIC_BEDROCK_BASE_URL"),
    "CLAUDE_CODE_USE_VERTEX": ("Google Vertex AI", "ANTHROPIC_VERTEX_BASE_URL"),
    "CLAUDE_CODE_USE_FOUNDRY": ("Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL"),
}
_PLAIN = re.compile(r"-[a-z]|run|[a-z@/._-]+(@[\w.]+)?(?<!key)(?<!token)(?<!password)(?<!secret)")


def login(configuration: Config, shell: Mapping[str, str]) -> str | None:
    """The login that pays and where it is set, or None if there is none to be seen."""
    given = {**shell, **configuration.env, "apiKeyHelper": configuration.settings.get("apiKeyHelper")}

    def source(name: str) -> str:
        return configuration.origins.get(name, "your shell")

    def through(name: str) -> str:
        return f", through {host(url)} ({source(name)})" if (url := given.get(name)) else ""

    if switch := cloud(given):
        name, address = CLOUDS[switch]
        return f"{name}, chosen in {source(switch)}{through(address)}"
    if key := next(filter(given.get, KEYS), None):
        return f"{key} from {source(key)}{through('ANTHROPIC_BASE_URL')}"
    if (user_files.config_dir(shell) / ".credentials.json").is_file():
        return f"your Claude Code login{through('ANTHROPIC_BASE_URL')}"
    return None


def cloud(env: Mapping[str, object]) -> str | None:
    return next((name for name in CLOUDS if str(env.get(name)).lower() in ("1", "true", "yes", "on")), None)


def rows(snapshot: SettingsSnapshot, folder: Path, *, container: bool) -> dict[str, list[str]]:
    configuration = config.read(snapshot, snapshot.checkout, folder, snapshot.checkout, container=container)
    unseen = "your Claude Code login, if the keychain has one" if sys.platform == "darwin" else "none was found"
    hooks = [f"{event}: {_hook(hook)}" for event, hook in configuration.written_hooks]
    shown = {
        "Login": [login(configuration, snapshot.env) or unseen],
        "Hooks": list(dict.fromkeys(hooks)),
        "MCP servers": [f"{name}: {_server(server)}" for name, server in configuration.servers.items()],
        "Left out": left_out(configuration, snapshot, folder),
    }
    redactor = Redactor(snapshot.env, configuration.env, *user_files.variables_in(configuration.servers))
    return {title: [redactor.text(line) for line in lines] for title, lines in shown.items() if lines}


def left_out(configuration: Config, snapshot: SettingsSnapshot, folder: Path) -> list[str]:
    lines = list(configuration.left_out)
    for claude in (
        user_files.config_dir(snapshot.env),
        *(snapshot.files / each / ".claude" for each in down_to(folder)),
    ):
        for path in stand_in.definitions_in(claude):
            if keys := stand_in.dropped_keys(path):
                name = path.relative_to(snapshot.files) if path.is_relative_to(snapshot.files) else path
                lines.append(f"{', '.join(keys)} in {name}: a skill or sub-agent cannot set this")
    return lines


def _hook(hook: Json) -> str:
    if "url" in hook:
        return f"posts to {host(str(hook['url']))}"
    if "command" not in hook:
        return f"a hook of type {hook.get('type')}"
    return " ".join(map(str, [hook["command"], *listed(hook.get("args"))]))


def _server(server: Json) -> str:
    if "command" in server:
        words = [str(word) for word in (server["command"], *listed(server.get("args")))]
        # Servers take their keys as arguments, which no name marks as secret.
        shown = list(takewhile(_PLAIN.fullmatch, words[1:3]))
        return " ".join([words[0], *shown, *(["…"] if words[1 + len(shown) :] else [])])
    return host(str(server["url"]))
