"""One permission policy for every agent: whether a tool call runs, waits for a person, or is refused."""

from doggedly.core.policy.boundaries import PathBoundaries
from doggedly.core.policy.decision import Decision, actions_in, caught_by, decide
from doggedly.core.policy.describe import describe_call

__all__ = ["Decision", "PathBoundaries", "actions_in", "caught_by", "decide", "describe_call"]
