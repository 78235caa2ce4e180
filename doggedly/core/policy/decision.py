"""Decides on one tool call."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from doggedly.core.policy import calls
from doggedly.core.policy.actions import Action
from doggedly.core.policy.boundaries import PathBoundaries
from doggedly.core.policy.patterns import Rule
from doggedly.core.policy.shell_parser import Unreadable
from doggedly.core.sessions.own_tools import is_own_tool
from doggedly.core.text import headline
from doggedly.model.agents import Access
from doggedly.model.task.permissions import Permissions, tool_name

_MAX_WRITES = 100
_MAX_REASONS = 5
_MAX_COMPARISONS = 200_000


@dataclass(frozen=True)
class Decision:
    action: Literal["allow", "ask", "deny"]
    reason: str = ""
    destructive: bool = False
    """The default policy or an `ask` rule would ask about the call, whatever was decided."""
    creates: tuple[str, ...] = ()
    """The containers, databases and the like that the call makes, for the `created` of later decisions."""
    writes: tuple[str, ...] = ()
    """The paths outside the agent's folders that it writes, which a sandbox opens once a person approves."""
    commands: tuple[str, ...] = ()
    """Its simple commands, which tell the credentials that it needs."""


def decide(
    permissions: Permissions,
    tool: str,
    arguments: Mapping[str, Any],
    boundaries: PathBoundaries,
    *,
    access: Access = "write",
    allowed_tools: Sequence[str] | None = None,
    yolo: bool = False,
    created: Collection[str] = (),
) -> Decision:
    name = tool_name(tool)
    if is_own_tool(name) or name == "askuserquestion":
        return Decision("allow")
    if name == "edit" and arguments.get("command") == "view":
        name = "read"
    try:
        actions = calls.actions_of_call(name, arguments, boundaries)
        creates = tuple(thing for action in actions for thing in action.creates)
        own = {*created, *creates}
        actions = [replace(a, concern="") if a.targets and own.issuperset(a.targets) else a for a in actions]
        writes = tuple(a.subjects[0] for a in actions if a.kind == "write" and a.concern and a.subjects)
        judged = _judge(permissions, name, actions, boundaries, access, allowed_tools, yolo)
        commands = [a for a in actions if a.kind == "command" and a.subjects]
        return replace(
            judged, creates=creates, writes=writes[:_MAX_WRITES], commands=tuple(a.subjects[-1] for a in commands)
        )
    except (Unreadable, ValueError, TypeError, OSError) as error:
        unread = Action("other", concern=f"The policy cannot read this call: {headline(str(error), 200)}.")
        return _judge(permissions, name, [unread], boundaries, access, allowed_tools, yolo)


def caught_by(rule: str, tool: str, arguments: Mapping[str, Any], boundaries: PathBoundaries) -> bool:
    """Whether a `deny` or `ask` rule covers a call. A call that cannot be read may hide what the rule is for."""
    actions, known = actions_in(tool, arguments, boundaries), Rule(rule, boundaries)
    if actions is None:
        return known.names(tool_name(tool))
    return any(known.catches(tool_name(tool), action) for action in actions)


def actions_in(tool: str, arguments: Mapping[str, Any], boundaries: PathBoundaries) -> list[Action] | None:
    """The parts of a call, or None if it cannot be read."""
    try:
        return calls.actions_of_call(tool_name(tool), arguments, boundaries)
    except (Unreadable, ValueError, TypeError, OSError):
        return None


def _judge(
    permissions: Permissions,
    tool: str,
    actions: list[Action],
    boundaries: PathBoundaries,
    access: Access,
    allowed_tools: Sequence[str] | None,
    yolo: bool,
) -> Decision:
    actions = list(dict.fromkeys(actions))
    allow, ask, deny, listed = (
        [Rule(text, boundaries) for text in texts]
        for texts in (permissions.allow, permissions.ask, permissions.deny, allowed_tools or [])
    )
    if len(actions) * len(allow + ask + deny + listed) > _MAX_COMPARISONS and len(actions) > 1:
        raise Unreadable("it has too many parts to compare with every rule")
    asking = [
        f"The rule {rule.text} asks first." for rule in ask if any(rule.catches(tool, action) for action in actions)
    ]
    destructive = bool(asking) or any(action.concern for action in actions)
    if access == "read" and not all(action.reads_only for action in actions):
        return Decision("deny", "This session may only read, and this call could change something.", destructive)
    if allowed_tools is not None and not _is_listed(listed, tool, actions):
        tools = headline(", ".join(allowed_tools), 500) or "none"
        return Decision("deny", f"The task's allowed_tools do not cover all of this call: {tools}.", destructive)
    if yolo:
        return Decision("allow", "", destructive)
    for rule in deny:
        if any(rule.catches(tool, action) for action in actions):
            return Decision("deny", f"The rule {rule.text} denies this call.", destructive)
    for action in actions:
        # A call that could not be read may hide what a `deny` or `ask` rule is there for.
        blind = action.kind == "other" and (deny or ask)
        granting = allow + listed if action.kind == "tool" and not tool.startswith("mcp__") else allow
        if action.concern and (blind or not any(rule.grants(tool, action) for rule in granting)):
            asking.append(action.concern)
    reasons = list(dict.fromkeys(asking))
    if len(reasons) > _MAX_REASONS:
        reasons[_MAX_REASONS:] = [f"There are {len(reasons) - _MAX_REASONS:,} more reasons."]
    return Decision("ask" if reasons else "allow", " ".join(reasons), destructive)


def _is_listed(rules: list[Rule], tool: str, actions: list[Action]) -> bool:
    named = [rule for rule in rules if rule.names(tool)]
    # A redirection writes a file, which the entry of a file tool can allow.
    return bool(named) and all(
        any(rule.grants(tool, action) for rule in named)
        or (tool == "bash" and action.kind == "write" and any(rule.grants("patch", action) for rule in rules))
        for action in actions
        if action.needs_listing
    )
