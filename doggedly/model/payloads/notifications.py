"""What a notification is about, and the request to send one."""

from doggedly.model.base import StoredModel
from doggedly.model.payloads.proof import ProofKind
from doggedly.model.payloads.questions import Question
from doggedly.model.task.limits import BudgetThreshold
from doggedly.model.task.notifications import ChannelType


class Outcome(StoredModel):
    status: str
    verified: bool = False
    proof: ProofKind | None = None
    by_exit_code: list[str] = []
    reviewed: bool | None = None
    reason: str | None = None
    commit: str | None = None


class Notification(StoredModel):
    """One notification for one channel. It has one of `question`, `mark`, `delay` and `outcome`."""

    id: str
    """The same on every try."""
    type: ChannelType
    target: str
    question: Question | None = None
    mark: BudgetThreshold | None = None
    outcome: Outcome | None = None
    delay: str | None = None
