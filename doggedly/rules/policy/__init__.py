"""One permission policy for every agent: whether a tool call runs, waits for a person, or is refused."""

from doggedly.rules.policy.decision import Decision, acts_in, caught_by, decide
from doggedly.rules.policy.describe import describe_call
from doggedly.rules.policy.place import Place

__all__ = ["Decision", "Place", "acts_in", "caught_by", "decide", "describe_call"]
