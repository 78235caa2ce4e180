"""Which tools a session has."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

from doggedly.activities.agents.protocol import Session
from doggedly.core.sessions.own_tools import is_own_tool

QUESTION = "AskUserQuestion"
READ_ONLY = ("Read", "Grep", "Glob", QUESTION)
EDITING = ("Edit", "Write", "NotebookEdit")
COMMON = (*READ_ONLY, *EDITING, "Bash", "WebFetch", "WebSearch", "Agent", "Skill")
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

    def has_server(self, server: str) -> bool:
        prefix = f"mcp__{server}"
        return self.rules is None or self.names(f"{prefix}__") or any(rule.startswith(prefix) for rule in self.rules)

    def has(self, tool: str) -> bool:
        return self.rules is None or is_own_tool(tool) or tool in self.built_in or self.names(tool)
