"""Reads what runners report: JUnit XML, and the journals of the pytest and unittest recorders."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from doggedly.model.suite import Outcome, SuiteRun
from doggedly.rules.text import storable

_WEIGHT: list[Outcome] = ["deselected", "skipped", "xfailed", "passed", "not run", "broken", "failed"]
"""Of a test that one command runs several times, the latest of these counts."""
_OUTCOMES: dict[str, Outcome] = {outcome: outcome for outcome in _WEIGHT}
_LOAD_FAILURE = re.compile(r"initializationError|\[(build|setup) failed\]|^TestMain$|suite failed to run|\.[jt]sx?$")


def read_journals(journals: Iterable[bytes], code: int | None) -> SuiteRun:
    """A journal has a JSON pair on each line: a fact and its subject. A later line replaces an earlier outcome."""
    tests: dict[str, Outcome] = {}
    notes: dict[str, set[str]] = {"file": set(), "forged": set()}
    reported = False
    for journal in journals:
        reported = True
        latest: dict[str, Outcome] = {}
        for fact, subject in _pairs(journal):
            if fact in notes:
                notes[fact].add(subject)
            elif fact == "loaded":
                latest.pop(subject, None)
            elif fact in _OUTCOMES:
                latest[subject] = _OUTCOMES[fact]
        for test, outcome in latest.items():
            tests[test] = max(outcome, tests.get(test, outcome), key=_WEIGHT.index)
    return SuiteRun(
        code=code, reported=reported, tests=tests, files=sorted(notes["file"]), forged=sorted(notes["forged"])
    )


def _pairs(journal: bytes) -> Iterator[tuple[str, str]]:
    for line in journal.splitlines():
        try:
            fact, subject = json.loads(line)
        except (ValueError, TypeError, RecursionError):
            continue  # A runner that is killed leaves half a line.
        yield str(fact), storable(str(subject))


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
