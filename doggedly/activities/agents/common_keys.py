"""The keys of `agent` that every driver reads alike."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from doggedly.activities.agents.extra import existing
from doggedly.model.agents import AgentSpec, Effort
from doggedly.model.errors import InputError
from doggedly.rules.own_tools import SERVER

BUDGET_EFFORTS: dict[int, Effort] = {2000: "low", 6000: "medium", 16000: "high"}


def effort(spec: AgentSpec, in_extra: Effort | None = None) -> Effort | None:
    """The one effort that the keys ask for. `in_extra` is `agent.extra.effort`, for an agent that has that key."""
    asked = {"agent.reasoning_effort": spec.reasoning_effort, "agent.extra.effort": in_extra}
    if (budget := spec.thinking_budget) is not None:
        asked["agent.thinking_budget"] = next((e for most, e in BUDGET_EFFORTS.items() if budget <= most), "xhigh")
    given = {key: value for key, value in asked.items() if value}
    if len(set(given.values())) > 1:
        listed = " and ".join(f"{key} asks for {value} effort" for key, value in given.items())
        raise InputError(f"{listed}. Keep one of them.")
    return next(iter(given.values()), None)


def claude_effort(asked: Effort | None) -> Effort | None:
    """Claude's scale starts at `low`. For `none`, the caller also turns thinking off."""
    return "low" if asked in ("none", "minimal") else asked


def host(url: str) -> str:
    """The rest of an address may hold a key."""
    with suppress(ValueError):
        return urlsplit(url).netloc.rpartition("@")[2] or "an address"
    return "an address"


def mcp_config(spec: AgentSpec, folder: Path) -> str | None:
    """The absolute form of `agent.mcp_config_path`."""
    return spec.mcp_config_path and existing("agent.mcp_config_path", spec.mcp_config_path, folder)


def mcp_servers(path: str | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        config = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"agent.mcp_config_path: {path} must be a JSON file: {error}") from None
    servers = config.get("mcpServers") if isinstance(config, dict) else None
    if not isinstance(servers, dict):
        raise InputError(f'agent.mcp_config_path: {path} must have the form {{"mcpServers": {{"NAME": {{...}}}}}}.')
    if SERVER in servers:
        raise InputError(f"agent.mcp_config_path: the server name {SERVER!r} is taken. Rename it in {path}.")
    return servers
