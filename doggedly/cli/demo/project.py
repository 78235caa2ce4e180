"""The demo's broken project, its task, and what the scripted model does about it."""

from typing import Any

from doggedly.testing import Call, Reply, Script, bash, submit

FILES = {
    ".gitignore": "__pycache__/\n",
    "durations.py": '''\
import re

UNITS = {"h": 60, "m": 1}


def minutes(text):
    """The minutes in a duration such as "45m" or "1h 30m"."""
    parts = re.findall(r"(\\d+)([hm])", text)
    if not parts:
        raise ValueError(f"not a duration: {text!r}")
    return max(int(number) * UNITS[unit] for number, unit in parts)
''',
    "invoice.py": '''\
from durations import minutes


def amount(entries, hourly_rate):
    """What to bill for a timesheet. Each quarter of an hour that an entry begins is billed in full."""
    quarters = sum(minutes(entry) // 15 for entry in entries)
    return quarters * hourly_rate / 4
''',
    "test_durations.py": """\
import unittest

from durations import minutes


class Durations(unittest.TestCase):
    def test_one_unit(self):
        self.assertEqual(minutes("2h"), 120)

    def test_two_units(self):
        self.assertEqual(minutes("1h 30m"), 90)

    def test_nonsense(self):
        self.assertRaises(ValueError, minutes, "soon")
""",
    "test_invoice.py": """\
import unittest

from invoice import amount


class Invoice(unittest.TestCase):
    def test_empty_timesheet(self):
        self.assertEqual(amount([], 80), 0)

    def test_begun_quarter(self):
        self.assertEqual(amount(["20m"], 80), 40)

    def test_whole_quarters(self):
        self.assertEqual(amount(["1h 30m", "15m"], 80), 140)
""",
}

TASK: dict[str, Any] = {
    "id": "demo",
    "name": "Repair a timesheet (scripted model)",
    "prompt": "The timesheet's tests fail. Repair the code, and leave the tests as they are.",
    "agent": {"type": "claude_code", "extra": {"prices": {"claude": {"input": 0, "output": 0}}}},
    "milestone_validators": [{"id": "tests", "config": {"command": "python3 -m unittest"}}],
}

_GOALS = [
    {
        "id": "g.durations",
        "name": "Add up the parts of a duration",
        "description": "minutes() in durations.py keeps only the largest part.",
        "check": "python3 -m unittest test_durations",
    },
    {
        "id": "g.invoice",
        "name": "Bill each quarter hour that is begun",
        "description": "amount() in invoice.py rounds down.",
        "depends_on": ["g.durations"],
        "check": "python3 -m unittest test_invoice",
    },
]


def script(pause: float) -> Script:
    """The first try at the invoice is wrong. The second is played only if the prompt holds that test's failure."""

    def reply(text: str, *calls: Call) -> Reply:
        return Reply(text, calls, wait=pause)

    def read(path: str) -> Call:
        return Call("Read", {"file_path": path})

    def edit(path: str, old: str, new: str) -> Call:
        return Call("Edit", {"file_path": path, "old_string": old, "new_string": new})

    return {
        "# Your job: plan": [
            reply("Reading the code.", read("durations.py"), read("invoice.py")),
            reply("Each module has one bug.", submit({"goals": _GOALS})),
            reply("The plan has two goals."),
        ],
        "FAIL: test_whole_quarters": [
            reply("The check shows that a whole quarter is billed once too often.", read("invoice.py")),
            reply("It has to round up.", edit("invoice.py", "minutes(entry) // 15 + 1", "(minutes(entry) + 14) // 15")),
            reply("Running all the tests.", bash("python3 -m unittest")),
            reply("The invoice now rounds up."),
        ],
        "ID: g.durations": [
            reply("Reading the parser.", read("durations.py")),
            reply("The parts have to be added.", edit("durations.py", "return max(", "return sum(")),
            reply("Running its tests.", bash("python3 -m unittest test_durations")),
            reply("Durations now add up."),
        ],
        "ID: g.invoice": [
            reply("Reading the invoice.", read("invoice.py")),
            reply("Adding the quarter that is begun.", edit("invoice.py", "// 15 for", "// 15 + 1 for")),
            reply("Done. All the tests should pass now."),
        ],
    }
