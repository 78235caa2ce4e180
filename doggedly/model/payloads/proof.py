"""The evidence on a run's result: agent reports, changes to tests, and the final findings."""

from typing import Literal

from doggedly.model.base import StoredModel

ProofKind = Literal["fixed", "new_tests", "nothing_broke"]


class AgentReport(StoredModel):
    """How a working agent says that its session went. It decides nothing that a check can."""

    outcome: Literal["done", "blocked", "nothing_to_do"] | None = None
    """None if the agent gave no report. `summary` is then its last words."""
    summary: str = ""
    caveats: list[str] = []
    commit_message: str = ""
    test_changes: str = ""
    """Why original tests had to change."""


class TestChange(StoredModel):
    """A change to original tests that an agent explained. It is accepted for now, and decided at the end."""

    __test__ = False

    goal: str | None = None
    gate: str
    commit: str
    before: str
    """The commit whose tests were the originals until then."""
    explanation: str
    summary: str
    """Names the tests."""
    diff: str = ""
    approved: bool = False


class Findings(StoredModel):
    """What the end of a run says of the delivered commit."""

    proof: ProofKind | None = None
    """None unless the run is verified."""
    tests: list[str] = []
    """The first 20 of the tests or checks that show `proof`."""
    by_exit_code: list[str] = []
    """The commands of which only the exit code was judged."""
    reviewed: bool | None = None
    """Whether the final review took place. None if none was due."""
    caveats: list[str] = []
    """From the final review, and from doubts that were not settled."""
    test_changes: list[TestChange] = []
