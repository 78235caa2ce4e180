"""What must hold of a run, whatever hit it. Each checker is a pure function that yields what is wrong."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from doggedly.core.sessions.recovery import INTERRUPTIONS
from doggedly.model.agents import Usage
from doggedly.model.events import Event, QuestionAnswered, SessionEnded, UsageRecorded
from doggedly.model.task.limits import Spent
from doggedly.model.views.run import RunView


class Mark(NamedTuple):
    """A line of the account that `witness.sh` keeps."""

    at: float
    kind: str
    words: list[str]


@dataclass
class Evidence:
    view: RunView
    tree: str = ""
    """Of the branch in the user's repository."""
    events: list[Event] = field(default_factory=list)
    spent: Spent = field(default_factory=Spent)
    marks: list[Mark] = field(default_factory=list)
    answered: list[str] = field(default_factory=list)
    """The key of the question, for each answer that was accepted."""
    processes: list[str] = field(default_factory=list)
    """What was still running in its lanes when it had ended."""
    files: dict[str, str | None] = field(default_factory=dict)
    """What git reads from the branch, by path. None where it cannot."""

    def marked(self, kind: str) -> list[Mark]:
        return [mark for mark in self.marks if mark.kind == kind]

    @property
    def usages(self) -> list[Usage]:
        return [event.usage for event in self.events if isinstance(event, UsageRecorded)]

    @property
    def calls_counted(self) -> list[int]:
        """Their serial numbers. A record with no tokens only brings the price of an earlier call."""
        return [usage.input_tokens for usage in self.usages if usage.input_tokens]


def same_result(run: Evidence, undisturbed: Evidence) -> Iterator[str]:
    def outcome(evidence: Evidence) -> dict[str, object]:
        view = evidence.view
        goals = [(goal.id, goal.status, goal.attempts) for goal in view.goals]
        ending = {"status": (view.status, view.reason), "verified": view.verified, "result": view.result}
        return {"tree": evidence.tree, "goals": goals, **ending}

    for (name, found), expected in zip(outcome(run).items(), outcome(undisturbed).values(), strict=True):
        if found != expected:
            yield f"{name}: {found}, and undisturbed {expected}"


def files_have_their_content(run: Evidence, undisturbed: Evidence) -> Iterator[str]:
    """A tree's id says nothing of whether its objects can be read."""
    for path, expected in undisturbed.files.items():
        if (found := run.files.get(path)) != expected:
            yield f"{path} {'cannot be read' if found is None else f'has {found!r}'}, and undisturbed has {expected!r}"


def no_session_repeated(run: Evidence, undisturbed: Evidence) -> Iterator[str]:
    """Steps have the workload's own names, so a repeat under another session id is seen too."""
    steps = {mark.words[1]: mark.words[0] for mark in run.marked("began")}
    for event in run.events:
        if isinstance(event, SessionEnded) and event.outcome not in {*INTERRUPTIONS, "stopped"}:
            step = steps.get(event.session)
            if any(mark.words[0] == step and mark.at > event.at.timestamp() for mark in run.marked("began")):
                yield f"the agent began {step} again after {event.session} had finished it"
    if run.view.sessions != undisturbed.view.sessions:
        yield f"{run.view.sessions} sessions, and undisturbed {undisturbed.view.sessions}"


def no_cost_counted_twice(run: Evidence, undisturbed: Evidence) -> Iterator[str]:
    made = Counter(int(mark.words[0]) for mark in run.marked("called"))
    for call in Counter(run.calls_counted) - made:
        yield f"model call {call} is counted more often than it was made"
    usd = sum(usage.usd or 0 for usage in run.usages)
    tokens = sum(usage.tokens for usage in run.usages)
    for name, totals in (("view", run.view.usage), ("ledger", run.spent)):
        if totals.tokens != tokens or not math.isclose(totals.usd or 0, usd, abs_tol=1e-9):
            yield f"the {name} has ${totals.usd} and {totals.tokens} tokens, and the calls ${usd} and {tokens}"


def no_answer_lost(run: Evidence, undisturbed: Evidence) -> Iterator[str]:
    """Each workload asks each of its questions once. What became of an answer shows in the tree."""
    for key in Counter(run.answered) - Counter(undisturbed.answered):
        yield f"the question {key} had to be answered again"
    recorded = sum(isinstance(event, QuestionAnswered) for event in run.events)
    if recorded < len(run.answered):
        yield f"{len(run.answered)} answers were accepted, and {recorded} are on record"


def one_writer_in_a_lane(run: Evidence, undisturbed: Evidence) -> Iterator[str]:
    for mark in run.marked("intruded"):
        yield f"lane {mark.words[0]} had two writers"


def no_process_left(run: Evidence, undisturbed: Evidence) -> Iterator[str]:
    for process in run.processes:
        yield f"{process} is still running"


INVARIANTS = (
    same_result,
    files_have_their_content,
    no_session_repeated,
    no_cost_counted_twice,
    no_answer_lost,
    one_writer_in_a_lane,
    no_process_left,
)


def violations(run: Evidence, undisturbed: Evidence) -> list[str]:
    return [f"{invariant.__name__}: {wrong}" for invariant in INVARIANTS for wrong in invariant(run, undisturbed)]
