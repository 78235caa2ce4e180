"""GitHub Copilot CLI."""

import json
import re
import signal
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from doggedly.activities.agents.acp import copilot_hooks
from doggedly.activities.agents.acp.calls import Json, step
from doggedly.activities.agents.acp.dialect import Dialect, write_json
from doggedly.activities.agents.acp.driver import Preset
from doggedly.activities.agents.common.endings import BY_STATUS, provider_failure
from doggedly.activities.agents.common.settings import effort, host
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot, down_to
from doggedly.activities.agents.protocol import CAPABILITIES, Runtime, Session
from doggedly.activities.environments.venue import Needs
from doggedly.core.sessions.own_tools import SERVER
from doggedly.host.transcripts import Transcript, literal
from doggedly.model.agents import AgentSpec, Ending, EndingKind, Usage
from doggedly.model.errors import InputError
from doggedly.model.task.permissions import split_rule

TOOLS = {
    "bash": "bash read_bash stop_bash list_bash",
    "read": "view",
    "grep": "grep rg",
    "glob": "glob",
    "edit": "edit apply_patch",
    "write": "create apply_patch",
    "patch": "apply_patch",
    "webfetch": "web_fetch",
}
UNASKED = ("read", "grep", "glob")
BY_TYPE: dict[str, EndingKind] = {
    "authentication": "key_refused",
    "rate_limit": "rate_limited",
    "quota": "account_empty",
}
LOGINS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL")
OWN_LOGINS = ("COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL")
"""GH_TOKEN and GITHUB_TOKEN are meant for the user's repositories, so they do not enter a container unasked."""
PROVIDER = (
    *("BASE_URL", "TYPE", "API_KEY", "BEARER_TOKEN", "HEADERS", "TRANSPORT", "WIRE_API", "AZURE_API_VERSION"),
    *("MODEL_ID", "WIRE_MODEL", "MAX_PROMPT_TOKENS", "MAX_OUTPUT_TOKENS"),
)
VARIABLES = ("COPILOT_MODEL", "COPILOT_OFFLINE", *(f"COPILOT_PROVIDER_{name}" for name in PROVIDER))
_WITH_ROOTS = """
for roots in "$SSL_CERT_FILE" "$SSL_CERT_DIR" /etc/ssl/certs/* /etc/ssl/*.pem /etc/pki/tls/certs/*; do
    [ -s "$roots" ] && exec "$@"
done
echo "Copilot needs root certificates, which the package ca-certificates holds."; exit 1
"""
"""Slim images have no root certificates. Copilot then fails as it does in an outage, which a run would wait out."""


class _Dialect(Dialect):
    """Over ACP, Copilot ends a failed turn like any other and tells usage once a turn. Its event log has both."""

    _offset = 0
    _window: int | None = None
    _error: Json | None = None

    def launch(self, private: Path) -> tuple[list[str], dict[str, str]]:
        spec = self.session.spec
        servers = {name: server.in_file() | {"tools": ["*"]} for name, server in self.servers.items()}
        tools = offered(spec.allowed_tools, read_only=self.session.access == "read")
        values = {
            "model": spec.model,
            "reasoning-effort": effort(spec),
            "available-tools": None if tools is None else ",".join(tools),
            # It refuses a stdio server that comes over ACP.
            "additional-mcp-config": f"@{write_json(private / 'mcp.json', {'mcpServers': servers})}",
            "allow-tool": SERVER,
        }
        env = {name: value for name, value in self.session.env.items() if name != "COPILOT_ALLOW_ALL"}
        copilot_hooks.move_away(self.session.top, self.session.folder)
        return [f"--{flag}={value}" for flag, value in values.items() if value is not None], env

    def wire_servers(self) -> list[Json]:
        return []

    def choices(self) -> dict[str, str | None]:
        return {}

    def opened(self, conversation: str) -> None:
        super().opened(conversation)
        copilot_hooks.put_back(self.session.top)
        with suppress(FileNotFoundError):
            self._offset = self._log().stat().st_size

    def is_noise(self, update: Json) -> bool:
        return str(update["content"].get("text")).startswith(("Info: ", "Warning: "))

    def notice(self, notification: Json) -> None:
        update = notification["update"]
        if update["sessionUpdate"] == "usage_update":
            self._window = update["size"]
        if self.conversation and not update["sessionUpdate"].endswith("_chunk"):
            self._read_log()

    def turn_ended(self, response: Json) -> None:
        self._read_log()

    def failure(self, code: int | None) -> Ending | None:
        if (error := self._error) is None:
            return super().failure(code)
        status = error.get("statusCode") or 0
        kind = BY_STATUS.get(status) or BY_TYPE.get(error["errorType"])
        no_answer = error["errorType"] == "query" and not status
        kind = kind or ("unavailable" if status >= 500 or no_answer else "errored")
        return provider_failure(kind, str(error.get("message")))

    def exit_code(self, code: int | None, stderr: str) -> int | None:
        killed = re.search(r"native binary at .* was terminated by signal (SIG[A-Z]+)\.", stderr)
        return -signal.Signals[killed[1]] if killed else code  # npm's launcher exits with 1 then.

    def _log(self) -> Path:
        return _folder(self.session) / "session-state" / self.conversation / "events.jsonl"

    def _read_log(self) -> None:
        with suppress(FileNotFoundError), self._log().open("rb") as log:
            log.seek(self._offset)
            for line in log:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    with suppress(json.JSONDecodeError):  # The rest of a line that a killed process began.
                        self._event(json.loads(line))

    def _event(self, event: Json) -> None:
        if event["type"] == "session.error":
            self._error = event["data"]
        elif event["type"] == "session.warning":
            self.runtime.step(step("system", {"text": event["data"]["message"]}))
        elif event["type"] == "assistant.message":
            self._error = None
        elif event["type"] == "session.usage_record":
            used = event["data"]["usage"]
            read, written = used.get("cacheReadTokens") or 0, used.get("cacheWriteTokens") or 0
            usage = Usage(
                input_tokens=max(0, (used.get("inputTokens") or 0) - read - written),
                output_tokens=used.get("outputTokens") or 0,
                cache_read_tokens=read,
                cache_write_tokens=written,
            )
            self.report(usage, used.get("model"), event["id"], self._window)


def _folder(session: Session) -> Path:
    return session.cwd / (session.env.get("COPILOT_HOME") or Path(session.env.get("HOME") or Path.home(), ".copilot"))


def offered(rules: list[str] | None, *, read_only: bool) -> list[str] | None:
    """Copilot's names for the tools that a session has. None stands for all."""
    if rules is None and not read_only:
        return None
    names = [f"{SERVER}-submit", f"{SERVER}-report"]
    for rule in UNASKED if rules is None else rules:
        tool, pattern = split_rule(rule)
        if pattern and tool in UNASKED:
            raise InputError(f"agent.allowed_tools: Copilot reads without asking, so {rule} cannot have a pattern.")
        if tool not in TOOLS and (not tool.startswith("mcp__") or "*" in tool):
            known = "Bash, Read, Grep, Glob, Edit, Write, WebFetch, mcp__server or mcp__server__tool"
            raise InputError(f"agent.allowed_tools: Copilot cannot be limited to {rule}. Use {known}.")
        if tool in UNASKED or not read_only:
            names += TOOLS.get(tool, "-".join(rule.split("__", 2)[1:])).split()
    return names


class Copilot(Preset):
    capabilities = frozenset(CAPABILITIES)
    dialect = _Dialect
    name = "copilot"
    # The policy judges paths, so Copilot's own question about them would be a second one for the same call.
    arguments = ("--acp", "--no-auto-update", "--disable-builtin-mcps", "--no-ask-user", "--allow-all-paths")
    installer = "npm install --global @github/copilot"
    log_in = "Run `copilot login`, or set COPILOT_GITHUB_TOKEN."
    trial = ("--no-auto-update", "--version")
    state_variables = ("COPILOT_HOME",)

    def resolve(self, spec: AgentSpec, folder: Path) -> AgentSpec:
        offered(spec.allowed_tools, read_only=False)
        return super().resolve(spec, folder)

    async def run(self, session: Session, runtime: Runtime) -> Ending:
        try:
            return await super().run(session, runtime)
        finally:
            copilot_hooks.put_back(session.top)

    def disclose(
        self, spec: AgentSpec, snapshot: SettingsSnapshot, folder: Path, *, container: bool
    ) -> dict[str, list[str]]:
        lines = []
        if hooks := ", ".join(map(str, copilot_hooks.hook_files(snapshot.files, folder))):
            lines.append(f"the hooks in {hooks}: a hook could let a call pass the policy")
        for name in (each / name for each in down_to(folder) for name in (".mcp.json", ".github/mcp.json")):
            if (snapshot.files / name).is_file():
                lines.append(f"the MCP servers in {name}: give the file as agent.mcp_config_path to use them")
        key = next(filter(snapshot.env.get, OWN_LOGINS if container else LOGINS), None)
        login = f"{key} from your shell" if key else "your Copilot login"
        if url := snapshot.env.get("COPILOT_PROVIDER_BASE_URL"):
            login = f"the provider at {host(url)} (your shell)"
        return {"Login": [login]} | ({"Left out": lines} if lines else {})

    def login_settings(self, snapshot: SettingsSnapshot) -> str:
        if any(map(snapshot.env.get, OWN_LOGINS)):
            return ""
        return next(filter(snapshot.env.get, LOGINS), "gh")  # It asks the keyring, and then that program.

    def transcript(self, session: Session, conversation: str) -> Transcript:
        return Transcript(str(_folder(session)), [f"session-state/{literal(conversation)}"])

    def needs(self, spec: AgentSpec) -> Needs:
        needs = super().needs(spec)
        trial = ["/bin/sh", "-c", _WITH_ROOTS, "sh", *needs.trial]
        return replace(needs, logins=OWN_LOGINS, variables=VARIABLES, online=True, trial=trial)

    def login(self, env: Mapping[str, str]) -> Literal["found", "missing", "unknown"]:
        return "found" if any(map(env.get, LOGINS)) else "unknown"  # Its own login is in the system's keychain.
