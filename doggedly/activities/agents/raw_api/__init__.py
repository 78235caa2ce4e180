"""One call of Anthropic's API, with no tools: for judges and for steps that only write text."""

import asyncio
import importlib
from collections.abc import Mapping
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from doggedly.activities.agents.common.prices import price
from doggedly.activities.agents.protocol import Diagnosis, Runtime, Session
from doggedly.activities.agents.raw_api import request
from doggedly.activities.environments.venue import Needs
from doggedly.host.install import install_command
from doggedly.model.agents import AgentSpec, Ending, Usage
from doggedly.model.errors import InputError, SetupError

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
LOG_IN = "Set ANTHROPIC_API_KEY. A Claude subscription works only with the claude_code agent."


class RawApi:
    capabilities = frozenset(
        {"submit", "read_only", "usage", "key_refused", "rate_limit", "server_error", "cut_stream"}
    )
    text_only = True

    def resolve(self, spec: AgentSpec, folder: Path) -> AgentSpec:
        request.settings(spec)
        return spec

    def diagnose(self, env: Mapping[str, str]) -> Diagnosis:
        installed = find_spec("anthropic") is not None
        return Diagnosis(
            installed=installed,
            version=version("anthropic") if installed else None,
            login="found" if any(map(env.get, KEYS)) else "missing",
            install=install_command("raw-api"),
            log_in=LOG_IN,
        )

    def needs(self, spec: AgentSpec) -> Needs:
        """The worker makes the call, and starts no process."""
        return Needs(logins=KEYS, variables=["ANTHROPIC_BASE_URL"])

    def preflight(self, spec: AgentSpec, env: Mapping[str, str], cwd: Path) -> None:
        _require_package()
        if not any(map(env.get, KEYS)):
            raise SetupError(f"The raw_api agent has no key. {LOG_IN}")

    async def run(self, session: Session, runtime: Runtime) -> Ending:
        if session.access == "write" and (session.goal or session.role == "resolver"):
            raise InputError("The raw_api agent has no tools, so it cannot work on a goal. Use it as the `judge`.")
        if not any(map(session.env.get, KEYS)):
            return Ending(kind="key_refused", detail=f"The raw_api agent has no key. {LOG_IN}")
        if session.usd_left is not None and session.usd_left <= 0:
            return Ending(kind="over_budget", detail="Nothing is left of the budget.")
        await asyncio.to_thread(_load)
        from doggedly.activities.agents.raw_api.call import call

        return await call(session, runtime)


def _require_package() -> None:
    if find_spec("anthropic") is None:
        raise SetupError(f"The raw_api agent needs the anthropic package. Run: {install_command('raw-api')}")


def _load() -> None:
    """Loads the SDK and the price data. That takes seconds, in which the loop would send no heartbeat."""
    _require_package()
    importlib.import_module(f"{__name__}.call")
    price("claude", Usage(), {})
