"""The settings of the claude_code agent."""

import json
import re
import shlex
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from doggedly.activities.agents.claude_code.tools import SPELLINGS
from doggedly.activities.agents.common.prices import Price
from doggedly.activities.agents.common.settings import effort, existing, mcp_config, mcp_servers, read_extra
from doggedly.model.agents import AgentSpec, Effort
from doggedly.model.base import ConfigModel
from doggedly.model.errors import InputError
from doggedly.model.task.goals import Text

OWNED_FLAGS = {
    "Use agent.model.": "--model",
    "Use agent.reasoning_effort.": "--effort --thinking --max-thinking-tokens",
    "Use agent.allowed_tools.": "--tools --allowedTools --allowed-tools",
    "Use agent.mcp_config_path.": "--mcp-config",
    "Use agent.extra.max_budget_usd.": "--max-budget-usd",
    "Use agent.extra.system_prompt.": "--system-prompt --system-prompt-file",
    "Use agent.extra.append_system_prompt.": "--append-system-prompt --append-system-prompt-file",
    "Use agent.extra.permission_mode.": "--permission-mode --dangerously-skip-permissions",
    "Remove it: the runtime reads the settings files.": "--bare --setting-sources --project-config-root",
    "Remove it: the runtime controls the conversation.": (
        "-p --print -c --continue -r --resume --session-id --fork-session --no-session-persistence --input-format "
        "--output-format --json-schema --permission-prompt-tool --permission-prompts -w --worktree --bg --background"
    ),
}


class ClaudeExtra(ConfigModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    effort: Effort | None = None
    permission_mode: Literal["bypassPermissions", "acceptEdits", "default", "dontAsk"] = "bypassPermissions"
    """In the other modes, a call that Claude Code would ask a person about is denied."""
    subagent: Text | None = None
    """The sub-agent whose prompt, tools and model the session takes."""
    additional_dirs: list[str] = Field(default=[])
    system_prompt: str | None = None
    append_system_prompt: str | None = None
    max_budget_usd: float | None = Field(default=None, gt=0)
    extra_args: list[str] = Field(default=[])
    prices: dict[str, Price] = Field(default={})
    context_window: int | None = Field(default=None, gt=0)

    @field_validator("permission_mode", mode="before")
    @classmethod
    def _not_plan(cls, mode: Any) -> Any:
        if mode == "plan":
            raise ValueError("plan does not stop edits. To only read, set agent.allowed_tools: [Read, Grep, Glob].")
        return mode

    @field_validator("extra_args", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return shlex.split(value) if isinstance(value, str) else value

    @field_validator("extra_args")
    @classmethod
    def _not_owned(cls, arguments: list[str]) -> list[str]:
        for flag in (argument.partition("=")[0] for argument in arguments):
            for fix, flags in OWNED_FLAGS.items():
                if flag in flags.split():
                    raise ValueError(f"{flag} cannot be passed here. {fix}")
        return arguments


def resolve(spec: AgentSpec, folder: Path) -> AgentSpec:
    extra = read_extra(ClaudeExtra, spec)
    effort(spec, extra.effort)
    for rule in spec.allowed_tools or []:
        _check_rule(rule)
    if extra.additional_dirs:
        extra.additional_dirs = [existing("agent.extra.additional_dirs", d, folder) for d in extra.additional_dirs]
    mcp = mcp_config(spec, folder)
    mcp_servers(mcp)
    return spec.model_copy(update={"extra": extra.model_dump(exclude_unset=True), "mcp_config_path": mcp})


def split_settings(arguments: list[str], cwd: Path) -> tuple[dict[str, Any], list[str]]:
    """What `--settings` gives, and the other arguments. Claude Code takes only one, and the runtime needs that."""
    words, given, rest = iter(arguments), {}, []
    for word in words:
        flag, _, value = word.partition("=")
        if flag != "--settings":
            rest.append(word)
            continue
        value = value or next(words, "")
        try:
            given = dict(json.loads(value if value.lstrip().startswith("{") else (cwd / value).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"agent.extra.extra_args: --settings takes a JSON object or its file: {error}") from None
    return given, rest


def _check_rule(rule: str) -> None:
    """The set of tools grows with Claude Code, so a name that is like none of them is reported at its start."""
    if not (match := re.fullmatch(r"([\w*-]+)(\(.+\))?", rule)):
        raise InputError(
            f"agent.allowed_tools: {rule!r} is neither a tool, such as Read, nor a rule, such as Bash(git *). "
            "Give each as an item of its own."
        )
    if (name := match[1].lower()) not in SPELLINGS:
        for near in get_close_matches(name, SPELLINGS, n=1, cutoff=0.75):
            raise InputError(f"agent.allowed_tools: there is no tool {match[1]!r}. Did you mean {SPELLINGS[near]!r}?")
