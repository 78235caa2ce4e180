"""The agent for any program that speaks ACP, and the base of the presets."""

import asyncio
import importlib
import importlib.util
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from doggedly.activities.agents.acp import settings
from doggedly.activities.agents.acp.dialect import Dialect
from doggedly.activities.agents.acp.settings import AcpExtra, Extra, PresetExtra
from doggedly.activities.agents.common.prices import price
from doggedly.activities.agents.common.settings import effort, mcp_config, read_extra
from doggedly.activities.agents.protocol import Diagnosis, Runtime, Session
from doggedly.activities.environments.venue import Needs, named_files
from doggedly.host.install import install_command
from doggedly.model.agents import AgentSpec, Ending, Usage
from doggedly.model.errors import InputError, SetupError

COMMON = frozenset({"edit", "command", "submit", "report", "denial", "deferral", "cancel", "resume"})
VERSION_SECONDS = 60
UNENFORCEABLE = (
    "ACP does not make an agent ask before a call, so {} cannot be enforced. "
    "If yours asks before every call, set agent.extra.asks_first: true. Otherwise use another agent here."
)
_TRIAL = """
for program in "$0" cat tail; do
    [ -x "$(command -v "$program")" ] || { echo "$program is not installed there, or is not executable."; exit 1; }
done
[ $# = 0 ] || exec "$0" "$@"
"""
"""`cat` and `tail` carry the messages of Doggedly's own tools."""


class Acp:
    capabilities = COMMON | {"steer"}
    report_instruction = "Give it by calling the report tool of the doggedly server."
    dialect = Dialect
    install = "Correct agent.extra.command."
    trial: tuple[str, ...] = ()
    """Arguments with which the program starts and ends at once, if any are known."""
    state_variables: tuple[str, ...] = ()
    """Variables that move files which the worker reads. In a container the files stay in HOME, which both can see."""

    def resolve(self, spec: AgentSpec, folder: Path) -> AgentSpec:
        extra = read_extra(AcpExtra, spec)
        extra.command[0] = settings.program("agent.extra.command", extra.command[0], folder)
        if spec.allowed_tools is not None and not extra.asks_first:
            raise InputError(UNENFORCEABLE.format("agent.allowed_tools"))
        return _resolved(spec, extra, folder)

    def read(self, spec: AgentSpec) -> tuple[list[str], Extra]:
        """The command that starts the program, and the settings."""
        extra = read_extra(AcpExtra, spec)
        return extra.command, extra

    def preflight(self, spec: AgentSpec, env: Mapping[str, str], cwd: Path) -> None:
        _require_library(spec)
        if not _find(program := self.read(spec)[0][0], env):
            raise SetupError(f"The {spec.type} agent's program, {program}, was not found or cannot run. {self.install}")

    def needs(self, spec: AgentSpec) -> Needs:
        _require_library(spec)
        command = self.read(spec)[0]
        return Needs(
            files=named_files(command), trial=["/bin/sh", "-c", _TRIAL, command[0], *self.trial], shares_files=True
        )

    def diagnose(self, env: Mapping[str, str]) -> Diagnosis:
        return Diagnosis(installed=_has_library(), install=install_command("acp"))

    async def run(self, session: Session, runtime: Runtime) -> Ending:
        command, extra = self.read(session.spec)
        if session.access == "read" and isinstance(extra, AcpExtra) and not extra.asks_first:
            return Ending(kind="errored", detail=UNENFORCEABLE.format("a session that may only read"))
        if session.venue.isolated:
            kept = {name: value for name, value in session.env.items() if name not in self.state_variables}
            session = replace(session, env=kept)
        await asyncio.to_thread(_load)
        from doggedly.activities.agents.acp.conversation import converse

        servers = settings.servers(session.spec.mcp_config_path) if session.access == "write" else {}
        return await converse(command, self.dialect(session, runtime, extra, servers))


class Preset(Acp):
    """A program that is known to ask before it changes anything."""

    name: str
    arguments: tuple[str, ...]
    installer: str
    log_in: str
    extra = PresetExtra
    trial: tuple[str, ...] = ("--version",)

    def __init__(self) -> None:
        self.install = f"Install it with `{self.installer}`, or set agent.extra.cli_bin."

    def resolve(self, spec: AgentSpec, folder: Path) -> AgentSpec:
        extra = read_extra(self.extra, spec)
        if extra.cli_bin:
            extra.cli_bin = settings.program("agent.extra.cli_bin", extra.cli_bin, folder)
        return _resolved(spec, extra, folder)

    def read(self, spec: AgentSpec) -> tuple[list[str], Extra]:
        extra = read_extra(self.extra, spec)
        return [extra.cli_bin or self.name, *self.arguments], extra

    def login(self, env: Mapping[str, str]) -> Literal["found", "missing", "unknown"]:
        return "unknown"

    def version(self, program: str, env: Mapping[str, str]) -> str | None:
        quiet = {**env, "COPILOT_AUTO_UPDATE": "false"}  # Else it goes online.
        try:
            done = subprocess.run(
                [program, "--version"],
                env=quiet,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=VERSION_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        versions = re.findall(rb"\d+\.\d+\.\d+", done.stdout)
        return versions[-1].decode() if versions else None

    def diagnose(self, env: Mapping[str, str]) -> Diagnosis:
        program, library = _find(self.name, env), _has_library()
        missing = [
            command for command, there in ((self.installer, program), (install_command("acp"), library)) if not there
        ]
        return Diagnosis(
            installed=not missing,
            version=program and self.version(program, env),
            login=self.login(env),
            install=" && ".join(missing or [self.installer]),
            log_in=self.log_in,
        )


def _resolved(spec: AgentSpec, extra: Extra, folder: Path) -> AgentSpec:
    effort(spec)
    mcp = mcp_config(spec, folder)
    settings.servers(mcp)
    return spec.model_copy(update={"extra": extra.model_dump(exclude_unset=True), "mcp_config_path": mcp})


def _has_library() -> bool:
    return importlib.util.find_spec("acp") is not None


def _require_library(spec: AgentSpec) -> None:
    if not _has_library():
        raise SetupError(f"The {spec.type} agent needs agent-client-protocol. Install it: {install_command('acp')}")


def _find(program: str, env: Mapping[str, str]) -> str | None:
    return shutil.which(program, path=env.get("PATH", ""))


def _load() -> None:
    """Loads the libraries and the price data. That takes seconds, in which the loop would send no heartbeat."""
    importlib.import_module(f"{__package__}.conversation")
    price("claude", Usage(), {})
