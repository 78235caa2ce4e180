"""What each agent's program needs of the user's home and of the network."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class AgentFolder:
    """It is writable, as programs lock and replace their login in it. All that it holds but `state` is read-only."""

    usual: str
    variable: str = ""
    state: str = "*"
    """Globs of names."""
    settings: str = ""
    """What would run code later. It is made empty where it is missing, as only what exists can be read-only."""
    private: str = ""
    login: str = ""
    """The file that set-up and checks may not read."""

    def path(self, env: Mapping[str, str]) -> str:
        if self.variable.startswith("XDG_") and env.get(self.variable):
            return posixpath.join(env[self.variable], posixpath.basename(self.usual))
        return env.get(self.variable) or env.get("HOME", "") + self.usual[1:]


FOLDERS = {
    "claude_code": [
        AgentFolder(
            "~/.claude",
            "CLAUDE_CONFIG_DIR",
            "projects sessions todos tasks plans teams debug statsig telemetry cache backups file-history *.lock* "
            ".credentials.json* history.jsonl",
            "settings.json CLAUDE.md agents/ commands/ hooks/ output-styles/ plugins/ rules/ skills/",
            "shell-snapshots session-env",
            ".credentials.json",
        )
    ],
    "codex": [
        AgentFolder(
            "~/.codex",
            "CODEX_HOME",
            "sessions archived_sessions doggedly log tmp .tmp cache *-locks *.sqlite* *.jsonl *.lock auth.json "
            "models_cache.json version.json installation_id",
            "config.toml AGENTS.md hooks.json plugins/ prompts/ rules/ skills/",
            login="auth.json",
        )
    ],
    "copilot": [
        AgentFolder("~/.copilot", "COPILOT_HOME", "session-* logs *.db* *.lock", "settings.json agents/ hooks/ skills/")
    ],
    "opencode": [
        AgentFolder(
            "~/.local/share/opencode",
            "XDG_DATA_HOME",
            "*.db* *.json log storage snapshot tool-output repos",
            "bin/",
            login="auth.json",
        ),
        AgentFolder("~/.local/state/opencode", "XDG_STATE_HOME"),
        AgentFolder(
            "~/.config/opencode", "XDG_CONFIG_HOME", ".gitignore", "opencode.json plugin/ plugins/ tool/ tools/"
        ),
    ],
    "openhands": [
        AgentFolder(
            "~/.openhands",
            "OPENHANDS_PERSISTENCE_DIR",
            "conversations cache projects",
            "hooks.json",
            login="agent_settings.json",
        ),
        AgentFolder("~/.openhands/conversations", "OPENHANDS_CONVERSATIONS_DIR"),
    ],
    "gemini": [
        AgentFolder("~/.gemini", "", "tmp history *_creds.json *_accounts.json installation_id", "settings.json")
    ],
    "aider": [AgentFolder("~/.aider")],
}
"""By type of agent. Any other agent gets those that exist, as it may wrap one of these programs."""

_ANTHROPIC = "api.anthropic.com platform.claude.com console.anthropic.com claude.ai"
_OPENAI = "api.openai.com auth.openai.com chatgpt.com"
_GITHUB = "api.github.com *.githubcopilot.com"
_PROVIDERS = {"claude_code": _ANTHROPIC, "codex": _OPENAI, "copilot": _GITHUB}
_ANY_PROVIDER = (
    f"{_ANTHROPIC} {_OPENAI} *.githubcopilot.com generativelanguage.googleapis.com openrouter.ai opencode.ai"
)
_CLOUDS = {
    "bedrock": "bedrock*.amazonaws.com sts.*amazonaws.com oidc.*.amazonaws.com portal.sso.*.amazonaws.com",
    "vertex": "*aiplatform.googleapis.com oauth2.googleapis.com",
    "foundry|azure": "*.services.ai.azure.com *.openai.azure.com login.microsoftonline.com",
}
_ENDPOINT_VARIABLE = re.compile(r"(ANTHROPIC|OPENAI|OPENROUTER|COPILOT|LLM|OLLAMA|GEMINI)_\w*(URL|API_BASE)")


def provider_hosts(kind: str, env: Mapping[str, str], login_settings: str) -> list[str]:
    """Patterns for the hosts of an agent's provider, each with its port if it has one."""
    hosts = _PROVIDERS.get(kind, _ANY_PROVIDER).split()
    hosts += [
        host for word, names in _CLOUDS.items() if re.search(word, login_settings, re.I) for host in names.split()
    ]
    urls = [value for name, value in env.items() if _ENDPOINT_VARIABLE.fullmatch(name)]
    for url in map(urlsplit, [*urls, *re.findall(r"https?://[\w.:-]+", login_settings)]):
        hosts += [url.netloc.rpartition("@")[2].lower()] if url.netloc else []
    return list(dict.fromkeys(hosts))
