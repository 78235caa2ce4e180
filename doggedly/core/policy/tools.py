"""The tools that neither run commands nor touch files: which are known, and what an MCP tool's call says of it."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from doggedly.core.policy import databases
from doggedly.model.task.permissions import tool_name

READING = ("websearch", "todowrite", "toolsearch", "updateplan")
"""Even a session that may only read has these."""
_BY_AGENT = {
    "Claude Code": "Agent Skill Workflow SendMessage ListAgents TaskStop TaskOutput TaskCreate TaskGet TaskList "
    "TaskUpdate CronList CronDelete ReportFindings LSP ListMcpResourcesTool ReadMcpResourceTool "
    "ReadMcpResourceDirTool WaitForMcpServers",
    "Copilot": "read_bash stop_bash list_bash read_agent write_agent sql report_intent",
    "OpenCode": "todoread codesearch",
    "OpenHands": "think finish task_tracker invoke_skill",
}
HARMLESS = frozenset({*READING, *(tool_name(name) for names in _BY_AGENT.values() for name in names.split())})
"""These keep notes, look things up, or start sub-agents, whose own calls come to the policy."""

_COMMAND_KEYS = ("command", "cmd", "commandline", "shellcommand", "clicommand", "script", "argv")
_OWN_AGENT = re.compile(r"main|a[0-9a-f-]{8,}")
# Names come in lower case, so `deleteBucket` is one word. `deployment`, `merged` and `publisher` are no verbs.
_VERB = re.compile(
    r"\b(?:(?:get|list|search|find|read|describe|show|check|validate|preview)"
    r"|(delete|destroy|terminate|purge|truncate|uninstall|deploy|publish|push|merge"
    r"|drop ?(?:table|database|collection))"
    r"(?!ment|e?d\b|e?r\b))"
)


def carried_commands(arguments: Mapping[str, Any]) -> list[Any]:
    """The shell commands among the arguments of a tool that is not a shell by name."""
    given = {str(key).lower().replace("_", ""): value for key, value in arguments.items() if value}
    found = [given[key] for key in _COMMAND_KEYS if isinstance(given.get(key), str | list)]
    if len(found) == 1 and isinstance(found[0], str) and isinstance(more := given.get("args"), list):
        found = [f"{found[0]} {shlex.join(map(str, more))}"]
    several = given.get("commands")
    return [*found, *(each for each in (several if isinstance(several, list) else [several]) if isinstance(each, str))]


def concern(tool: str, arguments: Mapping[str, Any]) -> str:
    """Why the default policy asks about a call of a tool, whatever commands it carries."""
    if tool.startswith("mcp__"):
        return _of_mcp(tool, arguments)
    if tool == "sendmessage" and not _OWN_AGENT.fullmatch(str(arguments.get("to"))):
        return "It may instruct another of the user's sessions. Address a sub-agent of your own by its id."
    return "" if tool in HARMLESS else "The policy does not know this tool. A rule under permissions.allow can name it."


def _of_mcp(tool: str, arguments: Mapping[str, Any]) -> str:
    """A server was given to the agent to be used, so only a call that says that it destroys or deploys is asked."""
    name = " ".join(re.split(r"[\W_]+", tool.split("__", 2)[-1]))
    if (verb := _VERB.search(name)) and verb[1]:
        return f"By its name, this tool is to {verb[1]}."
    statements = [str(arguments.get(key)) for key in ("sql", "query", "statement")]
    if re.search("sql|query|execute", name) and any(map(databases.destroys, statements)):
        return "It destroys data in a database."
    return ""
