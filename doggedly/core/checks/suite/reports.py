"""Reads what runners report: JUnit XML, and the journals of the recorders."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from doggedly.core.text import storable
from doggedly.model.task.suite import Outcome, SuiteRun

_WEIGHT: list[Outcome] = ["deselected", "skipped", "xfailed", "passed", "not run", "broken", "failed"]
"""Of a test that one command runs several times, the latest of these counts."""
_OUTCOMES: dict[str, Outcome] = {"stopped": "broken", **{outcome: outcome for outcome in _WEIGHT}}
_LOAD_FAILURE = re.compile(r"initializationError|\[(build|setup) failed\]|^TestMain$|suite failed to run|\.[jt]sx?$")

Fact = tuple[str, str]
"""An outcome and its test, `file` or `forged` and theirs, `stopped` and a scope, or `loaded`, which takes that back."""


def read_facts(starts: Iterable[Iterable[Fact]], code: int | None, lane: str) -> SuiteRun:
    """The suite run from each start of a runner.

    Within a start, a later fact replaces an earlier outcome. No name keeps the path of the lane.
    """
    tests: dict[str, Outcome] = {}
    notes: dict[str, set[str]] = {"file": set(), "forged": set(), "stopped": set()}
    failures: Counter[str] = Counter()
    reported = False
    for facts in starts:
        reported = True
        latest: dict[str, str] = {}
        for fact, text in facts:
            subject = storable(text).replace(lane, ".")
            if fact in ("file", "forged"):
                notes[fact].add(subject)
            elif fact == "loaded":
                latest.pop(subject, None)
            elif fact in _OUTCOMES:
                latest[subject] = fact
        notes["stopped"].update(test for test, fact in latest.items() if fact == "stopped")
        failures.update(test for test, fact in latest.items() if fact == "failed")
        for test, fact in latest.items():
            tests[test] = max(_OUTCOMES[fact], tests.get(test, _WEIGHT[0]), key=_WEIGHT.index)
    return SuiteRun(
        code=code,
        reported=reported,
        tests=tests,
        files=sorted(notes["file"]),
        forged=sorted(notes["forged"]),
        stopped=sorted(notes["stopped"]),
        repeats={test: count for test, count in failures.items() if count > 1},
    )


def journal_facts(journal: bytes) -> Iterator[Fact]:
    """A journal has a JSON pair on each line."""
    for line in journal.splitlines():
        try:
            fact, subject = json.loads(line)
        except (ValueError, TypeError, RecursionError):
            continue  # A runner that is killed leaves half a line.
        yield str(fact), str(subject)


def with_junit(recorded: SuiteRun, junit: SuiteRun) -> SuiteRun:
    """All that the hooks recorded, and the tests that only the JUnit reports have."""
    if not recorded.tests:
        return junit.model_copy(update={"junit_only": True})
    twins = Counter((test.rpartition("::")[2], outcome) for test, outcome in recorded.tests.items())
    others: dict[str, Outcome] = {}
    for test, outcome in junit.tests.items():
        twins[key := (test.rpartition("::")[2], outcome)] -= 1
        if twins[key] < 0:
            others[test] = outcome
    return recorded.model_copy(update={"tests": others | recorded.tests})


def read_junit(reports: dict[str, bytes], code: int | None) -> SuiteRun:
    """A report that cannot be read counts as a broken file of tests."""
    tests: dict[str, Outcome] = {}
    seen: Counter[str] = Counter()
    for path, report in sorted(reports.items()):
        try:
            root = ElementTree.fromstring(report.lstrip())
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            tests[f"{path} (unreadable XML: {error})"] = "broken"
            continue
        for suite in root.iter():
            for case in suite.iterfind("{*}testcase"):
                test = f"{case.get('classname') or suite.get('name', '')}::{case.get('name', '')}"
                seen[test] += 1
                tests[test if seen[test] == 1 else f"{test}[{seen[test]}]"] = _outcome(case)
    return SuiteRun(code=code, reported=bool(reports), tests=tests)


def _outcome(case: ElementTree.Element) -> Outcome:
    marks = {child.tag.rpartition("}")[2]: child for child in case}
    if "failure" in marks or "error" in marks:
        collection = "error" in marks and marks["error"].get("message") == "collection failure"
        return "broken" if collection or _LOAD_FAILURE.search(case.get("name", "")) else "failed"
    if "skipped" in marks:
        return "xfailed" if "xfail" in marks["skipped"].get("type", "") else "skipped"
    return "skipped" if case.get("status", "").lower() in ("notrun", "disabled", "skipped") else "passed"
