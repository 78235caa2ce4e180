"""The conformance suite, on the agents that need no program of their own installed."""

from doggedly.testing.conformance import Conformance


class TestClaudeCode(Conformance):
    spec = "claude_code"
