"""Claude Code, as the program that claude-agent-sdk bundles."""

import asyncio
import importlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from doggedly.activities.agents.claude_code import config, diagnosis, disclosure, launch, settings, user_files
from doggedly.activities.agents.common.prices import price
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot
from doggedly.activities.agents.protocol import CAPABILITIES, Diagnosis, Runtime, Session
from doggedly.activities.environments.venue import Needs
from doggedly.core.sessions.own_tools import REPORT
from doggedly.host.transcripts import Transcript, literal
from doggedly.model.agents import AgentSpec, Ending, Usage
from doggedly.model.errors import SetupError


class ClaudeCode:
    capabilities = frozenset(CAPABILITIES)
    explains_refusals = True
    report_instruction = f"Give it by calling the {REPORT} tool."

    def resolve(self, spec: AgentSpec, folder: Path) -> AgentSpec:
        return settings.resolve(spec, folder)

    def diagnose(self, env: Mapping[str, str]) -> Diagnosis:
        return diagnosis.diagnose(env)

    def preflight(self, spec: AgentSpec, env: Mapping[str, str], cwd: Path) -> None:
        if not os.access(launch.program(), os.X_OK):
            raise SetupError(
                f"Claude Code is not at {launch.program()}. It comes with the wheel of claude-agent-sdk. "
                f"Run: {diagnosis.install()}"
            )

    def disclose(
        self, spec: AgentSpec, snapshot: SettingsSnapshot, folder: Path, *, container: bool
    ) -> dict[str, list[str]]:
        return disclosure.rows(snapshot, folder, container=container)

    def variables(self, snapshot: SettingsSnapshot, folder: Path) -> dict[str, str]:
        return config.read(snapshot, snapshot.checkout, folder, snapshot.checkout, container=True).env

    def login_settings(self, snapshot: SettingsSnapshot) -> str:
        own = user_files.settings(snapshot)
        env = {**snapshot.env, **user_files.mapping(own.get("env"))}
        clouds = [name for name, value in env.items() if name.startswith("CLAUDE_CODE_USE_") and value not in ("", "0")]
        helpers = [f"{key} {own[key]}" for key in user_files.LOGIN_KEYS if key in own and key != "env"]
        for_servers = re.findall(r"\$\{(\w+)", json.dumps([own.get("mcpServers"), own.get("projects")]))
        return " ".join([*clouds, *helpers, *for_servers])

    def transcript(self, session: Session, conversation: str) -> Transcript:
        name = literal(conversation)
        return Transcript(str(launch.projects(session).parent), [f"projects/*/{name}*", f"*/{name}*"])

    def interactive(self, conversation: str) -> list[str]:
        return [str(launch.program()), f"--resume={conversation}"]

    def needs(self, spec: AgentSpec) -> Needs:
        return launch.needs(spec)

    async def run(self, session: Session, runtime: Runtime) -> Ending:
        await asyncio.to_thread(_load)
        from doggedly.activities.agents.claude_code.conversation import converse

        return await converse(session, runtime)


def _load() -> None:
    """Loads the SDK and the price data. That takes seconds, in which the loop would send no heartbeat."""
    importlib.import_module(f"{__name__}.conversation")
    price("claude", Usage(), {})
