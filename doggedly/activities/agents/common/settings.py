"""Reads an agent's settings: the keys that all drivers share, and a driver's own under `extra`."""

import json
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import ValidationError

from doggedly.core.sessions.own_tools import SERVER
from doggedly.model.agents import AgentSpec, Effort
from doggedly.model.base import ConfigModel
from doggedly.model.errors import InputError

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
    """The host of a URL, for display. The rest of a URL may hold a key."""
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


Extra = TypeVar("Extra", bound=ConfigModel)


def read_extra(model: type[Extra], spec: AgentSpec) -> Extra:
    """Validates `agent.extra`, and names every mistake in one `InputError`."""
    try:
        return model.model_validate(spec.extra)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            where = ".".join(["agent.extra", *map(str, problem["loc"])])
            if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
                hint = nearest(str(problem["loc"][0]), model.model_fields)
                problems.append(f"{where}: the {spec.type} agent has no such key. {hint}")
            else:
                problems.append(f"{where}: {problem['msg'].removeprefix('Value error, ')}")
        raise InputError("\n".join(problems)) from None


def nearest(name: str, known: Iterable[str]) -> str:
    names = list(known)
    near = get_close_matches(name.lower(), names, n=1)
    return f"Did you mean {near[0]!r}?" if near else f"Use one of {', '.join(names)}."


def existing(key: str, path: str, folder: Path) -> str:
    """The absolute form of a path that a task gives relative to its own folder."""
    found = folder.absolute() / Path(path).expanduser()
    if not found.exists():
        raise InputError(f"{key}: {found} does not exist. Paths are relative to the task file.")
    return str(found)
