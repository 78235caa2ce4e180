"""The settings of one Codex thread, laid over the user's own, as pure functions."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from doggedly.activities.agents.codex.rpc import Json
from doggedly.activities.agents.codex.settings import CodexExtra
from doggedly.activities.agents.protocol import Session
from doggedly.core.sessions import agent_report
from doggedly.core.sessions.own_tools import SERVER
from doggedly.host.processes import TAG_VARIABLE
from doggedly.model.task.permissions import split_rule

# A thread keeps its first tools for good, while each turn may want another result. So the schema goes in the message.
SUBMIT = {
    "type": "function",
    "name": "submit",
    "description": "Hands in the result of your work, when a message asks for one and gives its JSON Schema.",
    "inputSchema": {
        "type": "object",
        "properties": {"json": {"type": "string", "description": "The result, as JSON text."}},
        "required": ["json"],
    },
}
REPORT = {
    "type": "function",
    "name": "report",
    "description": agent_report.DESCRIPTION,
    "inputSchema": agent_report.SCHEMA,
}
_PROFILE = "doggedly"
_PROTECTED = (".git", ".agents", ".codex", ".aws")
"""Codex makes these read-only in each writable folder, and leaves an empty folder behind for one that is missing."""
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def tools(session: Session) -> list[Json]:
    ours = [SUBMIT, REPORT] if session.reports else [SUBMIT]
    return [{"type": "namespace", "name": SERVER, "description": "The runtime that runs you.", "tools": ours}]


def submit_instruction(schema: Json) -> str:
    return (
        f"Hand in your result by calling the submit tool of {SERVER}. A result that is only written out is lost. "
        f"It must fit this JSON Schema:\n{json.dumps(schema)}"
    )


def sealed(session: Session) -> Path:
    """A folder that the sandbox's profile denies.

    With no such rule, Codex repeats outside the sandbox an accepted command that the sandbox stopped at once.
    """
    return session.scratch / "sealed"


def parameters(
    session: Session, extra: CodexExtra, own: Json, key: str | None, servers: Mapping[str, Json], unreadable: Json
) -> Json:
    """The parameters to start a thread, and to resume it, which forgets some. `own` is the user's configuration."""
    users = own.get("sandbox_workspace_write") or {}
    ours = [str(session.top), *extra.additional_dirs, *map(str, session.writable)]
    unprotected = [f"{root}/{name}" for root in ours for name in _PROTECTED if root != session.env.get("HOME")]
    roots = [*(users.get("writable_roots") or []), *ours, *unprotected]
    config = {
        # In code mode a script does not wait for a slow tool.
        "features.code_mode.direct_only_tool_namespaces": [SERVER],
        **{f"shell_environment_policy.set.{name}": value for name, value in _tag(session).items()},
        **_provider(own, key),
        **_servers(session, own.get("mcp_servers") or {}, servers),
        **_withheld(session),
    }
    if extra.context_window:
        config["model_context_window"] = extra.context_window
    sandbox: Json = {"sandbox": extra.sandbox}
    if extra.sandbox == "workspace-write":
        # A sandbox mode would replace the user's permission profile, with the paths that it denies.
        paths = {":root": "read", str(sealed(session)): "deny"}
        if session.access == "write":
            temporary = {"/tmp": users.get("exclude_slash_tmp"), ":tmpdir": users.get("exclude_tmpdir_env_var")}
            paths |= dict.fromkeys([*roots, *(path for path, closed in temporary.items() if not closed)], "write")
            config[f"permissions.{_PROFILE}.network.enabled"] = users["network_access"]
        sandbox = {"permissions": _PROFILE}
        config[f"permissions.{_PROFILE}.filesystem"] = paths | unreadable
        config["default_permissions"] = _PROFILE
    developer = "\n\n".join(filter(None, [own.get("developer_instructions"), extra.append_system_prompt]))
    return {
        "model": session.spec.model,
        **sandbox,
        "approvalPolicy": "untrusted",  # The one under which Codex asks about every command and patch.
        "approvalsReviewer": "user",
        "baseInstructions": extra.system_prompt,
        "developerInstructions": developer or None,
        "config": config,
    }


def _tag(session: Session) -> dict[str, str]:
    return {name: value for name, value in session.env.items() if name == TAG_VARIABLE}


def _provider(own: Json, key: str | None) -> Json:
    """Hides the provider's key from commands, and leaves the retries to the runtime."""
    name = own.get("model_provider") or "openai"
    given = (own.get("model_providers") or {}).get(name) or {}
    key = key or given.get("env_key")
    config: Json = {f"shell_environment_policy.set.{key}": ""} if key else {}
    if given.get("base_url"):  # A built-in provider takes no settings.
        config[f"model_providers.{name}.request_max_retries"] = given.get("request_max_retries") or 0
        # One is left, because only a retry's notice tells a broken stream from a refused request.
        config[f"model_providers.{name}.stream_max_retries"] = given.get("stream_max_retries") or 1
    return config


def _servers(session: Session, own: Mapping[str, Json], tasks: Mapping[str, Json]) -> Json:
    if session.access == "read":
        return {f"mcp_servers.{name}.enabled": False for name in own}
    config: Json = {}
    added = {name: {"required": True, **_expanded(server, session.env)} for name, server in tasks.items()}
    for name, server in {**own, **added}.items():
        asking = {tool: {**rest, "approval_mode": "prompt"} for tool, rest in (server.get("tools") or {}).items()}
        tagged = {"env": {**(server.get("env") or {}), **_tag(session)}} if server.get("command") else {}
        settings = {**added.get(name, {}), **tagged, "tools": asking, "default_tools_approval_mode": "prompt"}
        config |= {f"mcp_servers.{name}.{key}": value for key, value in settings.items()}
    return config


def _expanded(value: Any, env: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item, env) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, env) for item in value]
    if isinstance(value, str):
        return _VARIABLE.sub(lambda found: env.get(found[1], found[0] if found[2] is None else found[2]), value)
    return value


def _withheld(session: Session) -> Json:
    """Turns off the tools that Codex does not ask about, unless `allowed_tools` has them."""
    if session.spec.allowed_tools is None:
        return {}
    named = {name for name, pattern in map(split_rule, session.spec.allowed_tools) if pattern in (None, "*")}
    switches: dict[str, Json] = {
        "websearch": {"web_search": "disabled"},
        "read": {"features.view_image": False},
        "agent": {"agents.enabled": False},
        "imagegeneration": {"features.image_generation": False},
    }
    return {key: value for tool in switches.keys() - named for key, value in switches[tool].items()}
