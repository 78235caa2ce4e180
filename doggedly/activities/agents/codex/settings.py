"""The settings of the codex agent."""

import json
import shlex
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator, model_validator

from doggedly.activities.agents.common.prices import Price
from doggedly.activities.agents.common.settings import effort, existing, mcp_config, mcp_servers, read_extra
from doggedly.model.agents import AgentSpec
from doggedly.model.base import ConfigModel
from doggedly.model.errors import InputError

BY_POLICY = "Remove it: the task's `permissions` decide on each call, and by default the agent works unasked."
RETIRED = {
    "full_auto": BY_POLICY,
    "skip_git_repo_check": "Remove it: the agent always works in a git repository.",
    "output_schema_path": "Give the type to agent() in a script, which validates the result and returns it.",
    "output_last_message_path": "Remove it: the last message is in the run's events. See `doggedly export`.",
}
OWNED = {
    "Use agent.model.": "--model -m model",
    "Use agent.reasoning_effort.": "--reasoning-effort",
    "Use agent.extra.sandbox.": "--sandbox -s --dangerously-bypass-approvals-and-sandbox --yolo sandbox_mode",
    "Use agent.extra.additional_dirs.": "--add-dir",
    "Use agent.extra.ephemeral.": "--ephemeral",
    BY_POLICY: "--full-auto --ask-for-approval -a approval_policy approvals_reviewer",
}
"""Flags and keys of Codex's configuration, by what to do instead."""
READERS = {"read": ("cat", "head", "tail", "nl", "wc"), "grep": ("rg", "grep"), "glob": ("ls", "rg --files")}
"""Codex has no tools for reading, so these commands stand in for them."""


class CodexExtra(ConfigModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    sandbox: Literal["workspace-write", "danger-full-access"] = "workspace-write"
    additional_dirs: list[str] = Field(default=[])
    config_overrides: list[str] = Field(default=[])
    """`key=value` as for `codex -c`. A mapping is taken too."""
    extra_args: list[str] = Field(default=[])
    ephemeral: bool = False
    system_prompt: str | None = None
    append_system_prompt: str | None = None
    prices: dict[str, Price] = Field(default={})
    context_window: int | None = Field(default=None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _add_dirs(cls, given: Any) -> Any:
        if "add_dirs" in given and "additional_dirs" in given:
            raise ValueError("add_dirs is another name for additional_dirs. Keep one of them.")
        return {"additional_dirs" if key == "add_dirs" else key: value for key, value in given.items()}

    @field_validator("sandbox", mode="before")
    @classmethod
    def _not_read_only(cls, mode: Any) -> Any:
        if mode == "read-only":
            raise ValueError("To only read, set agent.allowed_tools: [Read, Grep, Glob].")
        return mode

    @field_validator("config_overrides", mode="before")
    @classmethod
    def _from_mapping(cls, value: Any) -> Any:
        return [f"{key}={toml(item)}" for key, item in value.items()] if isinstance(value, dict) else value

    @field_validator("config_overrides")
    @classmethod
    def _assignments(cls, overrides: list[str]) -> list[str]:
        for override in overrides:
            if "=" not in override:
                raise ValueError(f"{override!r} must have the form key=value.")
            _refuse_owned(override.partition("=")[0].strip())
        return overrides

    @field_validator("extra_args", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return shlex.split(value) if isinstance(value, str) else value

    @field_validator("extra_args")
    @classmethod
    def _server_flags(cls, arguments: list[str]) -> list[str]:
        words = iter(arguments)
        for word in words:
            flag, _, value = word.partition("=")
            _refuse_owned(flag)
            if flag not in ("-c", "--config", "--enable", "--disable") or not (value := value or next(words, "")):
                raise ValueError(f"{flag} cannot be passed here. Use -c KEY=VALUE, --enable NAME or --disable NAME.")
            if flag in ("-c", "--config"):
                cls._assignments([value])
        return arguments


def _refuse_owned(name: str) -> None:
    for fix, names in OWNED.items():
        if name in names.split():
            raise ValueError(f"{name} cannot be set here. {fix}")


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(str(key))} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    if value is None:
        raise ValueError("Codex's settings have no null. Give a value, or remove the key.")
    return json.dumps(value, ensure_ascii=False, default=str)


def resolve(spec: AgentSpec, folder: Path) -> AgentSpec:
    if retired := [f"agent.extra.{key}: {fix}" for key, fix in RETIRED.items() if key in spec.extra]:
        raise InputError("\n".join(retired))
    extra = read_extra(CodexExtra, spec)
    effort(spec)
    if extra.additional_dirs:
        extra.additional_dirs = [existing("agent.extra.additional_dirs", d, folder) for d in extra.additional_dirs]
    mcp = mcp_config(spec, folder)
    servers(mcp)
    tools = spec.allowed_tools
    if tools is not None:
        readers = [f"Bash({command} *)" for tool in tools for command in READERS.get(tool.lower(), ())]
        tools = list(dict.fromkeys([*tools, *readers]))
    given = extra.model_dump(exclude_unset=True)
    return spec.model_copy(update={"extra": given, "mcp_config_path": mcp, "allowed_tools": tools})


def servers(path: str | None) -> dict[str, dict[str, Any]]:
    """The servers of a file in the common JSON form, with the keys that Codex gives them."""
    found = {}
    for name, server in mcp_servers(path).items():
        where = f"agent.mcp_config_path: the server {name!r} in {path}"
        if not (name.isascii() and name.replace("-", "").replace("_", "").isalnum()):
            raise InputError(f"{where} needs a name of letters, digits, - and _.")
        if not isinstance(server, dict) or not server.keys() & {"command", "url"} or server.get("type") == "sse":
            raise InputError(f"{where} needs a command, or a url of type http. Codex does not speak sse.")
        found[name] = {"http_headers" if key == "headers" else key: server[key] for key in server if key != "type"}
    return found
