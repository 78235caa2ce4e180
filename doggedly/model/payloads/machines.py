"""The position of a state machine, and the payloads of its sessions and hooks."""

from typing import Any, Literal

from doggedly.model.base import StoredModel

HookKind = Literal["before_tool", "after_tool", "permission"]

SUBMIT_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "exit": {"type": "string", "description": "One of the exits of the state that you are in."},
        "data": {"description": "What that exit's schema asks for."},
    },
    "required": ["exit"],
}
"""The submit tool's schema is the same in every state, which keeps the prompt cache."""


class Frame(StoredModel):
    """One machine's current state, data and visit counts."""

    state: str
    data: dict[str, Any] = {}
    visits: dict[str, int] = {}


class Position(StoredModel):
    frames: list[Frame]
    """The outermost machine first, then each one that is embedded in the one before."""

    @property
    def path(self) -> str:
        return ".".join(frame.state for frame in self.frames)


class Visit(StoredModel):
    """The machine state that a session works in, with its exits and hooks."""

    state: str
    exits: dict[str, dict[str, Any]]
    """The JSON Schema of each exit's data."""
    folder: str = ""
    """Where in the lane the agent works."""
    machine: str = ""
    """The machine's place in the run."""
    hooks: list[HookKind] = []


class HookCall(StoredModel):
    machine: str
    kind: HookKind
    tool: str
    arguments: dict[str, Any]
    output: str = ""
    failed: bool = False


class HookAnswer(StoredModel):
    action: Literal["allow", "deny", "ask", "broken"] | None = None
    text: str = ""
    """A reason, or what the agent is to be told."""
