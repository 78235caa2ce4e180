"""The conformance suite, on the agents that need no program of their own installed."""

import json
import sys

from doggedly.testing.conformance import Conformance
from tests.support import capability_table
from tests.support.paths import SUPPORT


class TestClaudeCode(Conformance):
    spec = "claude_code"
    sandbox = True


class TestCustom(Conformance):
    program = SUPPORT / "line_agent.py"
    spec = {"type": "custom", "extra": {"command": [sys.executable, "-S", str(program)], "output_format": "jsonl"}}
    sandbox = True


class TestRawApi(Conformance):
    spec = "raw_api"

    def submit(self, value):
        return json.dumps(value)


def test_the_manuals_capability_table_is_current():
    manual = capability_table.MANUAL.read_text()
    assert manual == capability_table.updated(manual), "Run: python -m tests.support.capability_table"
