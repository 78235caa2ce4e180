"""Which tools a session has, and the shape of the submit tool."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self

from doggedly.activities.agents.protocol import Session

SERVER = "doggedly"
SUBMIT = f"mcp__{SERVER}__submit"
QUESTION = "AskUserQuestion"
READ_ONLY = ("Read", "Grep", "Glob", QUESTION)
COMMON = (*READ_ONLY, "Bash", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch", "Agent", "Skill")
SPELLINGS = {name.lower(): name for name in COMMON} | {"task": "Agent"}
NEVER = ("EnterWorktree", "ExitWorktree", "EnterPlanMode", "ExitPlanMode", "CronCreate", "ScheduleWakeup")
"""These leave the lane, wait for a terminal, or schedule work for after the session's end."""


@dataclass(frozen=True)
class Toolset:
    rules: list[str] | None
    """Tool names or Claude Code's rules, such as `Bash(git *)`. None allows every tool."""

    @classmethod
    def of(cls, session: Session) -> Self:
        rules = session.spec.allowed_tools
        if rules is not None:
            parts = (rule.partition("(") for rule in rules)
            rules = [SPELLINGS.get(name.lower(), name) + bracket + rest for name, bracket, rest in parts]
        if session.access == "read":
            rules = [rule for rule in (READ_ONLY if rules is None else rules) if rule.partition("(")[0] in READ_ONLY]
        return cls(rules)

    @property
    def built_in(self) -> list[str]:
        return sorted({rule.partition("(")[0] for rule in self.rules or [] if not rule.startswith("mcp__")})

    def names(self, tool: str) -> bool:
        """Whether a rule allows the tool whatever its arguments. A rule may name a whole MCP server."""
        return any(fnmatchcase(tool, rule) or tool.startswith(f"{rule}__") for rule in self.rules or [])

    def has(self, tool: str) -> bool:
        return self.rules is None or tool == SUBMIT or tool in self.built_in or self.names(tool)


def is_wrapped(schema: dict[str, Any]) -> bool:
    """A tool's input must be an object, with no union at its root."""
    root = _inline_root(schema)
    return root.get("type") != "object" or any(key in root for key in ("anyOf", "oneOf", "allOf"))


def input_schema(schema: dict[str, Any]) -> dict[str, Any]:
    root = {key: value for key, value in _inline_root(schema).items() if key not in ("$schema", "$id")}
    if not is_wrapped(schema):
        return {"properties": {}, **root}
    definitions: dict[str, Any] = {key: root.pop(key) for key in ("$defs", "definitions") if key in root}
    return {"type": "object", "properties": {"value": root}, "required": ["value"], **definitions}


def _inline_root(schema: dict[str, Any]) -> dict[str, Any]:
    """pydantic writes a recursive model as a root that is only a reference."""
    target = schema.get("$defs", {}).get(schema.get("$ref", "").removeprefix("#/$defs/"))
    return schema if target is None else {key: value for key, value in (schema | target).items() if key != "$ref"}
