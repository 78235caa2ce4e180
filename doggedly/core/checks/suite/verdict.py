"""Turns the findings on a suite into a verdict that names the tests."""

from collections import defaultdict
from collections.abc import Sequence

from doggedly.core.checks.suite.compare import Evidence, Finding
from doggedly.core.checks.suite.known import known_failures
from doggedly.core.text import clip, headline
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.suite import SuiteConfig, SuiteRun

_IN_SUMMARY, _IN_OUTPUT, _NAME_CHARS = 3, 25, 300
_DIFF_CHARS, _LOG_CHARS = 4000, 3000
"""With a diff the output is kept short enough to reach a person whole."""

_TO_AGENT = "Put the tests and their configuration back as they were, and make them pass by changing the code."
_AS_WRITTEN = "failing with the original tests and settings"
_TO_PERSON = "Original tests were changed. A person must approve that, unless `allow_test_changes` does."


def shortfalls(config: SuiteConfig, *, tests: int, assertions: int, seconds: float) -> list[str]:
    floors = [
        (tests, config.min_test_count, "tests", "min_test_count"),
        (assertions, config.min_assertion_count, "assertions", "min_assertion_count"),
        (seconds, config.min_exec_seconds, "seconds", "min_exec_seconds"),
    ]
    return [f"{round(got, 2)} {unit}, and {key} is {least:g}" for got, least, unit, key in floors if got < least]


def decide(
    plain: Verdict,
    evidence: Evidence,
    findings: Sequence[Finding],
    short: Sequence[str],
    diff: str,
    *,
    allow_failing: bool,
) -> Verdict:
    """The suite's verdict. `plain` is the verdict by exit code, and `diff` the changes to the original tests."""
    new, originals = evidence.new, evidence.originals
    named = {finding.test for finding in findings}
    known = set(known_failures(evidence)) - named
    allowed = known if allow_failing else set()
    only_known = bool(new.having("passed")) and known.issuperset(new.failing)
    green = new.green or (allow_failing and only_known and new.code == 0)
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.what].append(finding.test)
    failing = sorted(new.failing, key=allowed.__contains__)
    for test in failing:
        if test not in named:
            groups["allowed to fail" if test in allowed else _failure_kind(test, new)].append(test)

    passing = len(new.having("passed"))
    counted = len((named - {*evidence.edits.rigged, plain.command}) | {*new.having("passed"), *new.failing})
    good = sum(test not in named for test in new.having("passed"))
    flaky = sorted({*new.flaky, *(originals.flaky if originals else ())})
    notes = [*_run_problems(plain, new, allowed), *short]
    parts = [*notes, *(f"{what}: {_some(tests, _IN_SUMMARY, ', ')}" for what, tests in groups.items())]
    tally = f"{good} of {counted} tests pass" if good < counted else f"{passing} passed"

    # While the suite is red, only a change to a test that used to pass is worth a person's time.
    needs_person = (
        bool(findings)
        and not short
        and all(finding.charge == "changed" for finding in findings)
        and (green or all(evidence.base.tests.get(test) == "passed" for test in named))
    )
    lists = [f"{what.capitalize()}:\n  " + _some(tests, _IN_OUTPUT, "\n  ") for what, tests in groups.items()]
    if any(finding.charge != "regressed" for finding in findings):
        sections = [_TO_PERSON if needs_person else _TO_AGENT, clip(diff, _DIFF_CHARS), clip(plain.output, _LOG_CHARS)]
    else:
        sections = [plain.output]
    return plain.model_copy(
        update={
            "passed": green and not findings and not short,
            "failing": [headline(test, _NAME_CHARS) for test in failing[:100]],
            "allowed_failures": len(allowed),
            "only_known_failures": (
                only_known and bool(known) and not (allow_failing or findings or short) and new.code is not None
            ),
            "summary": "; ".join([*([tally] if counted else []), *parts, *([f"{len(flaky)} flaky"] if flaky else [])]),
            "output": "\n\n".join(filter(None, [*notes, *lists, *sections])),
            "score": good / counted if counted else 0.0,
            "regressed": any(finding.charge != "changed" for finding in findings) or (bool(named) and not needs_person),
            "needs_person": needs_person,
            "flaky": flaky[:100],
        }
    )


def by_exit_code(
    plain: Verdict, short: Sequence[str], gutted: Sequence[str], failure: str | None, diff: str
) -> Verdict:
    """For a command that reports no tests. `failure` is its output, if it fails with the original files."""
    plain = plain.model_copy(update={"by_exit_code": True})
    if short:
        return plain.model_copy(update={"passed": False, "summary": "; ".join([plain.summary, *short])})
    if not plain.passed or (not gutted and failure is None):
        return plain
    summary = f"no longer starting the tests: {_some(gutted, _IN_SUMMARY, ', ')}" if gutted else _AS_WRITTEN
    output = "\n\n".join(filter(None, [_TO_PERSON, clip(diff, _DIFF_CHARS), clip(failure or "", _LOG_CHARS)]))
    return plain.model_copy(update={"passed": False, "needs_person": True, "summary": summary, "output": output})


def _failure_kind(test: str, run: SuiteRun) -> str:
    if test in run.stopped:
        return "did not run to the end"
    return "not loading" if run.tests[test] == "broken" else run.tests[test]


def _run_problems(plain: Verdict, new: SuiteRun, allowed: set[str]) -> list[str]:
    if new.code is None or plain.missing_program:
        return [plain.summary]
    if not new.reported:
        return [f"{plain.summary} with no report of individual tests"]
    if not allowed.issuperset(new.failing):
        return []
    if not new.having("passed"):
        return ["no test passes" if allowed else "no test ran"]
    return [f"the command failed all the same, with {plain.summary}"] if new.code else []


def _some(tests: Sequence[str], count: int, separator: str) -> str:
    more = [f"and {len(tests) - count} more"] if len(tests) > count else []
    return separator.join([*(headline(test, 160) for test in tests[:count]), *more])
