"""Codex, as the program that openai-codex bundles, driven over `codex app-server`."""

import asyncio
import subprocess
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal

from doggedly.activities.agents.codex import home, launch, own_settings, settings
from doggedly.activities.agents.codex.conversation import LOG_IN, Conversation
from doggedly.activities.agents.common.prices import price
from doggedly.activities.agents.common.settings import read_extra
from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot
from doggedly.activities.agents.protocol import CAPABILITIES, Diagnosis, Runtime, Session
from doggedly.activities.environments.venue import Needs
from doggedly.host.install import install_command
from doggedly.host.processes import SANDBOX_VARIABLE
from doggedly.host.transcripts import Transcript, literal, state_variables
from doggedly.model.agents import AgentSpec, Ending, Usage
from doggedly.model.errors import SetupError

CHECK_SECONDS = 60


class Codex:
    capabilities = frozenset(CAPABILITIES)
    report_instruction = "Give it by calling the report tool of doggedly."

    def resolve(self, spec: AgentSpec, folder: Path) -> AgentSpec:
        return settings.resolve(spec, folder)

    def diagnose(self, env: Mapping[str, str]) -> Diagnosis:
        try:
            installed = version("openai-codex-cli-bin")
        except PackageNotFoundError:
            return Diagnosis(installed=False, install=install_command("codex"), log_in=LOG_IN)
        return Diagnosis(version=installed, login=_login(env), install=install_command("codex"), log_in=LOG_IN)

    def preflight(self, spec: AgentSpec, env: Mapping[str, str], cwd: Path) -> None:
        extra, program = read_extra(settings.CodexExtra, spec), launch.program()

        def complaint(*arguments: str) -> str | None:
            argv = [str(program), *launch.flags(extra), *arguments]
            try:
                done = subprocess.run(argv, cwd=cwd, env=env, input=b"", capture_output=True, timeout=CHECK_SECONDS)
            except (OSError, subprocess.TimeoutExpired) as error:
                return str(error)
            return done.stderr.decode(errors="replace").strip()[-2000:] if done.returncode else None

        if (said := complaint("features", "list")) is not None:
            where = f"{home.users(env) / 'config.toml'} or agent.extra"
            raise SetupError(f"Codex does not start with its settings. Correct {where}. It said: {said}")
        is_needed = extra.sandbox != "danger-full-access" and SANDBOX_VARIABLE not in env
        if is_needed and (said := complaint("sandbox", "/bin/sh", "-c", ":")) is not None:
            raise SetupError(launch.NO_SANDBOX.format(said))

    def disclose(
        self, spec: AgentSpec, snapshot: SettingsSnapshot, folder: Path, *, container: bool
    ) -> dict[str, list[str]]:
        return own_settings.rows(snapshot, folder, container=container)

    def login_settings(self, snapshot: SettingsSnapshot) -> str:
        return home.login_settings(snapshot.env)

    def transcript(self, session: Session, conversation: str) -> Transcript:
        return Transcript(
            str(home.users(session.env)),
            [f"sessions/*/*/*/*{literal(conversation)}*"],
            [str(launch.program()), "delete", "--force", conversation],
            state_variables(launch.environment(session), "CODEX_HOME"),
        )

    def interactive(self, conversation: str) -> list[str]:
        """With its shared server, the conversation would stay open after the person has left."""
        return [str(launch.program()), "resume", "--no-daemon", "--", conversation]

    def needs(self, spec: AgentSpec) -> Needs:
        return launch.needs(read_extra(settings.CodexExtra, spec))

    async def run(self, session: Session, runtime: Runtime) -> Ending:
        await asyncio.to_thread(price, "gpt", Usage(), {})  # Loading the prices would hold up the heartbeats.
        limits = await asyncio.to_thread(own_settings.limits, session.settings_files, session.top, session.folder)
        return await Conversation(session, runtime, limits).run()


def _login(env: Mapping[str, str]) -> Literal["found", "missing", "unknown"]:
    if env.get("CODEX_API_KEY") or env.get("OPENAI_API_KEY") or (home.users(env) / "auth.json").is_file():
        return "found"
    # Settings may name another provider, or keep the login in the system's keyring.
    return "unknown" if (home.users(env) / "config.toml").is_file() else "missing"
