"""OpenCode."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from doggedly.activities.agents.acp import jsonc, opencode_settings
from doggedly.activities.agents.acp.calls import Act, Call, Json
from doggedly.activities.agents.acp.dialect import NO_SUBAGENTS, Dialect
from doggedly.activities.agents.acp.driver import COMMON, Preset
from doggedly.activities.agents.acp.opencode_messages import Messages, data_folder, failure_of, usage_of
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot, down_to, text_of
from doggedly.activities.agents.protocol import Session
from doggedly.activities.environments.venue import Needs
from doggedly.core.sessions.own_tools import is_own_tool
from doggedly.host.transcripts import Transcript, state_variables
from doggedly.model.agents import AgentSpec, Ending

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
    _messages: Messages | None = None
    _failure: Ending | None = None

    def launch(self, private: Path) -> tuple[list[str], dict[str, str]]:
        session, snapshot = self.session, self.session.settings_files
        self._permissions = opencode_settings.layers(snapshot, session.folder)
        config = jsonc.parse(session.env.get("OPENCODE_CONFIG_CONTENT", ""))
        # With the repository's settings off, OpenCode reads neither its instructions nor its skills.
        config["instructions"] = [*config.get("instructions", []), *_instructions(session)]
        skills = [
            str(path) for each in down_to(session.folder) for path in (session.top / each).glob(".opencode/skill*")
        ]
        if skills:
            own = config.get("skills", {})
            config["skills"] = own | {"paths": [*own.get("paths", []), *skills]}
        return [], {**session.env, **REQUIRED, "OPENCODE_CONFIG_CONTENT": json.dumps(config)}

    def opened(self, conversation: str) -> None:
        super().opened(conversation)
        self._messages = Messages.find(self.session.env, conversation)

    def notice(self, notification: Json) -> None:
        if not self._messages:
            super().notice(notification)
        elif not notification["update"]["sessionUpdate"].endswith("_chunk"):
            self._read(self._messages)

    def turn_ended(self, response: Json) -> None:
        if self._messages:
            self._read(self._messages)
        else:
            super().turn_ended(response)

    def failure(self, code: int | None) -> Ending | None:
        if self._messages:
            self._read(self._messages)
        return self._failure or super().failure(code)

    def _read(self, messages: Messages) -> None:
        for id, message in messages.recent().items():
            self._failure = failure_of(message)
            if usage := usage_of(message):
                self.report(usage, message["modelID"], id)

    def refusal(self, act: Act) -> str | None:
        if rule := self._rule(act, "deny"):
            return f"The rule `{rule}` of OpenCode's settings denies this call."
        return NO_SUBAGENTS if "subagent_type" in act.arguments else None

    def question(self, act: Act) -> str:
        return f"The rule `{rule}` of OpenCode's settings asks first." if (rule := self._rule(act, "ask")) else ""

    def _rule(self, act: Act, action: str) -> str | None:
        arguments = {"cwd": str(self.session.cwd)} | act.arguments
        found = opencode_settings.verdict(self._permissions, act.tool, arguments, self.session.place)
        return found[1] if found and found[0] == action and not is_own_tool(act.tool) else None

    def is_complete(self, call: Call) -> bool:
        return call.fields.get("status") not in (None, "pending")  # Its request can overtake the arguments.


def _instructions(session: Session) -> list[str]:
    """As OpenCode would find them, but only within the lane."""
    folders = [session.top / each for each in down_to(session.folder)]
    agents, claude = (
        [each / name for each in folders if (each / name).is_file()] for name in ("AGENTS.md", "CLAUDE.md")
    )
    found = agents or claude
    for name, config in opencode_settings.repository_files(session.settings_files, session.folder).items():
        base = session.top / str(Path(name).parent).removesuffix(".opencode")
        with suppress(ValueError, TypeError, NotImplementedError):  # Such as for an absolute path.
            found += [path for pattern in config.get("instructions", []) for path in base.glob(pattern)]
    return [str(path) for path in found if path.is_file() and path.resolve().is_relative_to(session.top.resolve())]


class OpenCode(Preset):
    capabilities = COMMON | {"read_only", "steer", "usage", "key_refused", "rate_limit", "server_error", "cut_stream"}
    dialect = _Dialect
    name = "opencode"
    arguments = ("acp",)
    state_variables = ("XDG_DATA_HOME", "OPENCODE_DB")
    installer = "npm install --global opencode-ai"
    log_in = "Run `opencode auth login`, or set your provider's key."

    def disclose(
        self, spec: AgentSpec, snapshot: SettingsSnapshot, folder: Path, *, container: bool
    ) -> dict[str, list[str]]:
        lines = []
        for name, config in opencode_settings.repository_files(snapshot, folder).items():
            if keys := [key for key in config if key not in ("$schema", "permission", "instructions")]:
                lines.append(f"{', '.join(keys)} in {name}: a repository cannot set this")
        for path in (path for each in down_to(folder) for path in sorted((snapshot.files / each).glob(".opencode/*"))):
            if path.name.removesuffix("s") in ("agent", "command", "plugin", "tool", "mode"):
                lines.append(f"{path.relative_to(snapshot.files)}: these could act without asking")
        return {"Left out": lines} if lines else {}

    def login_settings(self, snapshot: SettingsSnapshot) -> str:
        env = snapshot.env
        folder = Path(env.get("XDG_CONFIG_HOME") or Path(env.get("HOME") or Path.home(), ".config"), "opencode")
        texts = [*map(text_of, folder.glob("opencode.json*")), env.get("OPENCODE_CONFIG_CONTENT", "")]
        return json.dumps([[config.get("model"), config.get("provider")] for config in map(jsonc.parse, texts)])

    def transcript(self, session: Session, conversation: str) -> Transcript:
        command = [self.read(session.spec)[0][0], "session", "delete", conversation]
        return Transcript(command=command, env=state_variables(session.env) | REQUIRED)

    def needs(self, spec: AgentSpec) -> Needs:
        """Of all the keys that it can read, only that of the model's provider enters."""
        provider = (spec.model or "opencode").partition("/")[0].upper().replace("-", "_")
        return replace(super().needs(spec), variables=(f"{provider}_API_KEY", "OPENCODE_CONFIG_CONTENT"), online=True)

    def login(self, env: Mapping[str, str]) -> Literal["found", "missing", "unknown"]:
        return "found" if (data_folder(env) / "auth.json").is_file() else "unknown"
