"""Temporal patch markers. Each is false while a history is replayed that was recorded before its change."""

from temporalio import workflow


def demands_proof() -> bool:
    """Goals must show their work, and a run ends with the final review."""
    return workflow.patched("proof")


def tries_goal_checks() -> bool:
    """The baseline also finds a goal's check that cannot run."""
    return workflow.patched("try-goal-checks")


def checks_again_when_quiet() -> bool:
    """A check that failed beside other work is repeated alone."""
    return workflow.patched("check-again-when-quiet")


def matches_questions_by_text() -> bool:
    """After continue-as-new, a question is the same one only if its text and choices are."""
    return workflow.patched("match-questions-by-text")


def closes_abandoned_questions() -> bool:
    """After continue-as-new, an open question that nothing asks again is closed."""
    return workflow.patched("close-abandoned-questions")


def merges_after_last_resolution() -> bool:
    """The last conflict that an adoption may resolve is followed by one more merge."""
    return workflow.patched("merge-after-last-resolution")


def bounds_backoff() -> bool:
    """A person is told of an hour of back-off, and asked after a day of it."""
    return workflow.patched("bound-backoff")


def queues_merges() -> bool:
    """Goals that end side by side are checked together."""
    return workflow.patched("merge-queue")


def narrows_at_rate_limits() -> bool:
    """After a rate limit, fewer goals start side by side."""
    return workflow.patched("narrow-at-rate-limits")
