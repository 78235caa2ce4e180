"""What an agent may do without asking."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from doggedly.model.base import ConfigModel
from doggedly.model.task.goals import Text

_ALIASES = {
    "bash": "shell sh terminal exec exec_command execute execute_bash local_shell run_shell_command command_execution",
    "read": "read_file view view_image notebook_read",
    "grep": "search search_files",
    "glob": "ls list list_dir list_directory",
    "edit": "edit_file multi_edit notebook_edit str_replace str_replace_editor str_replace_based_edit_tool file_editor",
    "write": "write_file create create_file delete delete_file move move_file",
    "patch": "apply_patch file_change",
    "webfetch": "fetch",
    "agent": "task",
}
_TOOLS = {alias.replace("_", ""): tool for tool, aliases in _ALIASES.items() for alias in aliases.split()}
_TAKE_A_PATTERN = ("bash", "read", "grep", "glob", "edit", "write", "patch", "webfetch")
_RULE = re.compile(r"([\w*.-]+)\s*(?:\((.*)\))?", re.DOTALL)


def tool_name(written: str) -> str:
    """The one name of a tool that agents spell in different ways."""
    name = written.strip().lower()
    if "__" in name or "*" in name:
        return name
    name = name.replace("_", "")
    return _TOOLS.get(name, name)


def split_rule(rule: str) -> tuple[str, str | None]:
    """A rule's tool, and its pattern if it has one."""
    name, bracket, rest = rule.strip().partition("(")
    return tool_name(name), rest.removesuffix(")").strip() if bracket else None


def _well_formed(rule: str) -> str:
    if not _RULE.fullmatch(rule):
        raise ValueError(f"{rule!r} is not a rule. Write Tool or Tool(pattern), such as Bash(git push *).")
    tool, pattern = split_rule(rule)
    name = rule.partition("(")[0].strip()
    if pattern == "":
        raise ValueError(f"{rule!r} has an empty pattern. Write {name} alone to cover every call.")
    if pattern and tool not in _TAKE_A_PATTERN:
        raise ValueError(f"Only Bash, Read, Grep, Glob, Edit, Write and WebFetch take a pattern. Write {name} alone.")
    if pattern and tool == "bash" and re.search(r"\s(&&|\|\|?)\s|;\s", re.sub(r"'[^']*'|\"[^\"]*\"", "", pattern)):
        raise ValueError(
            f"{rule!r} can never match, as each command of a chain is judged alone. Write a rule for each."
        )
    return rule


Rule = Annotated[Text, AfterValidator(_well_formed)]


class Permissions(ConfigModel):
    """Rules such as `Bash(git push *)`, on top of the default policy."""

    allow: list[Rule] = Field(default=[], max_length=500)
    """Calls that run without a question."""
    ask: list[Rule] = Field(default=[], max_length=500)
    """Calls that wait for a person, even if `allow` covers them."""
    deny: list[Rule] = Field(default=[], max_length=500)
    """Calls that are refused, whatever the other rules say."""
