"""Recovery of a session that was interrupted by something other than the agent's work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from doggedly.model.agents import AgentSpec, Ending

INTERRUPTIONS = frozenset(
    {"crashed", "rate_limited", "unavailable", "key_refused", "account_empty", "over_budget", "paused", "deferred"}
)
"""After these the same session carries on. They cost no attempt."""
ROLLOVERS = frozenset({"context_full", "session_limit"})
"""After these a fresh session takes over, with a summary. They cost no attempt either."""

TELL_AFTER_SECONDS = 3600

_MAX_BACKOFFS = 150
"""About a day of them. Each adds to the workflow's history, which has room for only so many."""
_MAX_CRASHES = 5
_WORTH_WAITING = 120
_MAX_BACKOFF = 600.0
_MAX_RESET = 8 * 86_400.0
"""The longest usage window is a week."""
_MONTH = 32 * 86_400.0
_SPENT = "has no credit, or is at its spend limit"


@dataclass(frozen=True)
class Wait:
    seconds: float
    reason: str


@dataclass(frozen=True)
class AskPerson:
    key: str
    text: str


def delay_text(reason: str) -> str:
    return f"The run is held up for an hour or more, and keeps trying: {reason.rstrip('.')}."


def give_up_waiting(wait: Wait, streak: int, *, history_is_full: bool) -> AskPerson | None:
    """The question that takes the place of yet another retry."""
    if not wait.seconds or (streak < _MAX_BACKOFFS and not history_is_full):
        return None
    return AskPerson("outage", f"The agent was tried {streak} times in a row, and each time {wait.reason}.")


def is_monthly_limit(ending: Ending, now: float) -> bool:
    """A reset time that is more than a month away is simply wrong."""
    return ending.kind == "rate_limited" and _MAX_RESET < (ending.resets_at or 0) - now <= _MONTH


def is_usage_limit(ending: Ending, now: float) -> bool:
    """Whether a fallback should take over. A short wait is better than a new conversation."""
    soon = ending.resets_at is not None and ending.resets_at - now < _WORTH_WAITING
    return ending.kind == "account_empty" or (ending.kind == "rate_limited" and not soon)


def next_agent(agents: Sequence[AgentSpec], resets: Sequence[float | None]) -> AgentSpec:
    """The agent for the next session, after the first few have met their limits, which end at `resets`.

    Once all have, it is the one that is free soonest, with no fallback, so that it waits.
    """
    if len(resets) < len(agents):
        return agents[len(resets)].model_copy(update={"fallback": agents[:1]})
    soonest = min(range(len(agents)), key=lambda index: resets[index] or math.inf)
    return agents[soonest]


def recover(ending: Ending, streak: int, now: float) -> Wait | AskPerson:
    """The wait before a retry, or the question to ask.

    `streak` counts the interruptions of this kind in a row, from 1. `now` is in epoch seconds.
    """
    backoff = min(2.0 ** min(streak, 20), _MAX_BACKOFF)
    detail = f": {ending.detail}" if ending.detail else "."
    match ending.kind:
        case "key_refused":
            return AskPerson("key", f"The agent's key or login was refused{detail}\nRepair it, then retry.")
        case "account_empty":
            return AskPerson(
                "account", f"The agent's account {_SPENT}{detail}\nTop it up or raise the limit, then retry."
            )
        case "crashed" if streak >= _MAX_CRASHES:
            return AskPerson("crash", f"The agent's process was killed {streak} times in a row{detail}")
        case "paused":
            return Wait(0, "the run is paused")
        case "crashed":
            return Wait(streak - 1, "the agent's process was killed")
        case "rate_limited" if ending.resets_at and 0 < ending.resets_at - now <= _MAX_RESET:
            return Wait(ending.resets_at - now + 1, "the agent reached a usage limit")
        case "rate_limited":
            return Wait(backoff, "the agent reached a usage limit")
        case _:
            return Wait(backoff, "the model's service is unavailable")
