"""Reads tests out of what `go test`, `cargo test`, Maven and Gradle print."""

import re
from collections import Counter
from collections.abc import Iterator

from doggedly.core.checks.suite.reports import Fact
from doggedly.model.task.suite import SuiteRun

_STYLE = re.compile(r"\x1b(\[[0-9;]*m|\(B)|[\x0e\x0f\x16\r]")

_GO_EVENT = re.compile(r"=== (RUN) +(\S+)$|--- (PASS|FAIL|SKIP): (\S+) \(-?[\d.]+s\)$", re.MULTILINE)
_GO_OUTCOMES = {"RUN": "not run", "PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_GO_UNBUILT = re.compile(r"FAIL(?:\t|\\t)(\S+) \[(?:build|setup) failed\]")

_CARGO_TARGET = re.compile(
    r"^ +(?:Running (?:unittests )?(?:([^`\s].*) \()?.*?([\w-]+)-[0-9a-f]{16}\b|Doc-tests (\S+)$)", re.MULTILINE
)
_CARGO_START = re.compile(r"running (\d+) tests?$")
_CARGO_TEST = re.compile(r"(?:^|(?<=\W))test (\S+(?: - .*?)?) +\.\.\. (ignored|FAILED|ok)?")
_CARGO_OUTCOMES = {"ignored": "skipped", "FAILED": "failed", "ok": "passed"}
_CARGO_END = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
_CARGO_MODE = re.compile(r" - (should panic|compile fail|compile)$")
_CARGO_LINE = re.compile(r"( -)? \(line (\d+)\)$")
_CARGO_FAILED = re.compile(r"^error: (test|doctest) failed", re.MULTILINE)
_CARGO_CRASHED = re.compile(r"^  process didn't exit successfully", re.MULTILINE)

_JVM_CRASHED = re.compile(
    r"The forked VM terminated|There was (a timeout|an error) in the fork|SurefireBooterForkException"
    r"|Gradle Test Executor \d+' finished with non-zero"
)


def go_facts(package: str, output: str, code: str) -> Iterator[Fact]:
    """The facts of one test binary that ran with `-test.v`. `code` is its exit code, or empty if it was killed."""
    output = _STYLE.sub("", output)
    outcomes = {event[2] or event[4]: _GO_OUTCOMES[event[1] or event[3]] for event in _GO_EVENT.finditer(output)}
    ending = re.findall(r"^(PASS|FAIL)$", output, re.MULTILINE)[-1:]
    for test, outcome in outcomes.items():
        parent, _, subtest = test.partition("/")
        # A failure inside a test that passed is that of a runner which the test started.
        if outcome in ("passed", "skipped") or (outcomes.get(parent) != "passed" and ending != ["PASS"]):
            # As a parameter, a subtest is still recognised if its name holds a random value.
            yield outcome, f"{package}::{parent}" + (f"[{subtest}]" if subtest else "")
    if code != "0" and not (code == "1" and ending == ["FAIL"] and "failed" in outcomes.values()):
        yield "stopped", package


def go_build_facts(output: str) -> Iterator[Fact]:
    """The packages for which `go test` could build no binary."""
    return (("stopped", package) for package in _GO_UNBUILT.findall(output))


def cargo_facts(output: str) -> Iterator[Fact]:
    """The facts in both streams of one `cargo test`, in the order in which they were written."""
    parts = _CARGO_TARGET.split(_STYLE.sub("", output))
    if _CARGO_FAILED.search(parts[0]) and len(parts) > 1:
        yield "stopped", "cargo"
    seen: Counter[str] = Counter()
    for source, binary, crate, printed in zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4], strict=True):
        target = f"{crate} (doctests)" if crate else f"{binary} ({source})" if source else binary
        outcomes, complete = _libtest(printed)
        # A doctest's line changes with every edit above it, so only the order of an item's doctests is kept.
        for test in sorted(outcomes, key=lambda test: int(line[2]) if (line := _CARGO_LINE.search(test)) else 0):
            name = f"{target}::{_CARGO_LINE.sub('', test)}"
            seen[name] += 1
            yield outcomes[test], name if seen[name] == 1 else f"{name}[{seen[name]}]"
        explained = complete and "failed" in outcomes.values() and not _CARGO_CRASHED.search(printed)
        if _CARGO_FAILED.search(printed) and not explained:
            yield "stopped", target


def _libtest(printed: str) -> tuple[dict[str, str], bool]:
    """The tests of one target, and whether all are accounted for. A test's own output can come in between."""
    outcomes: dict[str, str] = {}
    expected: int | None = None
    listed: list[str] = []
    listing = False
    complete = True
    for line in printed.split("\n"):
        if expected is None:
            if start := _CARGO_START.match(line):
                expected, listed, listing = int(start[1]), [], False
        elif (end := _CARGO_END.match(line)) and sum(map(int, end.groups())) == expected:
            failed = listed if int(end[2]) else []
            outcomes = {test: "passed" if outcome == "not run" else outcome for test, outcome in outcomes.items()}
            outcomes |= dict.fromkeys(failed, "failed")
            expected = None
            complete = complete and len(failed) == int(end[2])
        elif line in ("failures:", "successes:"):
            listed, listing = [], True
        elif listing:
            listed += [_CARGO_MODE.sub("", line[4:])] if line.startswith("    ") else []
        elif test := _CARGO_TEST.search(line):
            outcomes[_CARGO_MODE.sub("", test[1])] = _CARGO_OUTCOMES.get(test[2], "not run")
    return outcomes, complete and expected is None


def jvm_facts(tool: str, reports: SuiteRun, summary: str, output: str) -> Iterator[Fact]:
    """The tests in a build's reports. `output` shows whether a crash or a failed test is missing from them."""
    yield from ((outcome, test) for test, outcome in reports.tests.items())
    output = _STYLE.sub("", output)
    counted = sum(int(count) for line in re.finditer(summary, output, re.MULTILINE) for count in line.groups())
    if _JVM_CRASHED.search(output) or counted > len(reports.failing):
        yield "stopped", tool
