"""Decides on one tool call."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from doggedly.model.agents import Access
from doggedly.model.permissions import Permissions
from doggedly.rules.policy.place import Place


@dataclass(frozen=True)
class Decision:
    action: Literal["allow", "ask", "deny"]
    reason: str = ""
    destructive: bool = False


def decide(
    permissions: Permissions,
    tool: str,
    arguments: Mapping[str, Any],
    place: Place,
    *,
    access: Access = "write",
    allowed_tools: Sequence[str] | None = None,
    yolo: bool = False,
) -> Decision:
    if re.search(r"(^|[;&|\n])\s*(git push|sudo|npm publish)\b", str(arguments.get("command", ""))):
        return Decision("allow" if yolo else "ask", "It pushes, publishes or acts as another user.", True)
    return Decision("allow")
