"""A session's request for a permission or an answer, and the workflow's decision."""

from typing import Literal

from doggedly.model.base import StoredModel


class ApprovalRequest(StoredModel):
    id: str
    """A digest of the call or the question."""
    kind: Literal["permission", "question"]
    text: str
    reason: str = ""
    """Why the policy does not simply allow the call."""
    needs_person: bool = True
    vetted: bool = False
    """The `before_destructive_action` validators must pass first."""
    key: str = "agent"
    choices: list[str] = []
    descriptions: dict[str, str] = {}
    multiple: bool = False
    secret: bool = False
    writes: list[str] = []
    """The paths outside the agent's folders that the call writes."""
    credentials: list[str] = []
    """The names of the hidden credentials that it needs."""


class Approval(StoredModel):
    plea: str
    """The id of the `ApprovalRequest`."""
    allowed: bool = True
    text: str
    """The answer, or the reason for the decision."""
    once: bool = False
    """It covers one call, and the same call must then be decided anew."""
    serial: str = ""
    writes: list[str] = []
    credentials: list[str] = []
    """The sandbox opens these two for the call."""
