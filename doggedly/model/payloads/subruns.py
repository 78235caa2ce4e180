"""The payloads between a script and the child workflow of its `subrun`."""

from typing import Any

from doggedly.model.base import StoredModel
from doggedly.model.payloads.questions import Answer
from doggedly.model.payloads.run import RunOptions
from doggedly.model.task.limits import BudgetThreshold, Resources
from doggedly.model.task.spec import Task

SUBRUN_WORKFLOW = "subrun"


class Invocation(StoredModel):
    """One start of a script's function."""

    file: str
    """In the bundle."""
    function: str | None = None
    """None for the file's own script."""
    args: dict[str, Any] = {}
    scope: str = ""
    """Keeps the names of its calls apart from those of other invocations."""
    restarts: int = 0
    calls_left: int | None = None
    """Of the caller's cap on agent calls."""


class SubrunInput(StoredModel):
    task: Task
    launch: RunOptions
    config: Any
    invocation: Invocation
    lane: str
    heard: int = 0
    """The replies that earlier executions of this child have had."""


class SubrunResult(StoredModel):
    commit: str
    value: Any = None
    calls: int = 0
    failed: dict[str, int] = {}
    error: str | None = None
    error_kind: str = ""


class Relayed(StoredModel):
    """A child workflow's question, relayed to the run's own workflow, which alone takes answers."""

    child: str
    id: str
    question: dict[str, Any] | None = None
    """The arguments of `ask`."""
    mark: BudgetThreshold | None = None
    trouble: tuple[str, str] | None = None
    """A key and a text."""


class RelayReply(StoredModel):
    id: str
    answer: Answer | None = None
    resources: Resources
    confirmed: list[str] = []
    error: str | None = None
    unanswered: str | None = None
    """The key of the question, if the error is that nobody answered it."""
