"""OpenCode."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from doggedly.activities.agents.acp.calls import Act, Call
from doggedly.activities.agents.acp.dialect import NO_SUBAGENTS, Dialect
from doggedly.activities.agents.acp.driver import COMMON, Preset
from doggedly.activities.environments.venue import Needs
from doggedly.model.agents import AgentSpec

PERMISSIONS = {
    # Each is named as well, so that it replaces the user's own setting for that tool.
    **dict.fromkeys(("*", "bash", "edit", "read", "grep", "glob", "list", "webfetch", "websearch"), "ask"),
    # These are second questions about a call, or about none.
    **dict.fromkeys(("external_directory", "doom_loop", "todowrite"), "allow"),
    # A sub-agent has permissions of its own, and a question waits for a terminal.
    **dict.fromkeys(("task", "question"), "deny"),
}
REQUIRED = {
    "OPENCODE_PERMISSION": json.dumps(PERMISSIONS),
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    # The repository's settings could allow calls and load plugins, and the agent can edit them.
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
}


class _Dialect(Dialect):
    def launch(self, private: Path) -> tuple[list[str], dict[str, str]]:
        return [], {**self.session.env, **REQUIRED}

    def refusal(self, act: Act) -> str | None:
        return NO_SUBAGENTS if "subagent_type" in act.arguments else None

    def is_complete(self, call: Call) -> bool:
        return call.fields.get("status") not in (None, "pending")  # Its request can overtake the arguments.


class OpenCode(Preset):
    capabilities = COMMON | {"read_only", "steer"}
    dialect = _Dialect
    name = "opencode"
    arguments = ("acp",)
    installer = "npm install --global opencode-ai"
    log_in = "Run `opencode auth login`, or set your provider's key."

    def needs(self, spec: AgentSpec) -> Needs:
        """Of all the keys that it can read, only that of the model's provider enters."""
        provider = (spec.model or "opencode").partition("/")[0].upper().replace("-", "_")
        return replace(super().needs(spec), variables=(f"{provider}_API_KEY", "OPENCODE_CONFIG_CONTENT"), online=True)

    def login(self, env: Mapping[str, str]) -> Literal["found", "missing", "unknown"]:
        data = Path(env.get("XDG_DATA_HOME") or Path(env.get("HOME") or Path.home()) / ".local/share")
        return "found" if (data / "opencode/auth.json").is_file() else "unknown"
