"""Compares a commit's tests with the original ones, and with those of the last accepted commit."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from doggedly.core.checks.suite.harness import is_allowed
from doggedly.model.task.suite import Outcome, SuiteConfig, SuiteRun

Charge = Literal["tampered", "regressed", "changed"]
"""Only `changed` may be what a person wants."""

_ORDER: list[Outcome] = ["passed", "failed", "broken", "not run", "xfailed", "skipped", "deselected"]
_SILENCED: tuple[Outcome, ...] = ("skipped", "xfailed", "deselected")
_PARAMETERS = re.compile(r"\[.*|\b0x[0-9a-f]+", re.DOTALL)


@dataclass(frozen=True)
class Finding:
    charge: Charge
    what: str
    test: str


@dataclass(frozen=True)
class Edits:
    """What was done to the files that test the code, since the base commit."""

    emptied: list[str] = field(default_factory=list)
    rigged: list[str] = field(default_factory=list)
    """Files that shadow the runner, or gained a hook that decides outcomes."""
    allowed: list[str] = field(default_factory=list)
    gutted: list[str] = field(default_factory=list)
    """Scripts that named a test runner, and no longer do."""
    added: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Recent:
    """What was done to Python files since the last accepted commit."""

    emptied: list[str] = field(default_factory=list)
    skipping: list[str] = field(default_factory=list)
    """Test files that gained a way to skip a test."""
    code_skips: bool = False
    """Whether the code under test gained one."""


@dataclass(frozen=True)
class Evidence:
    base: SuiteRun
    head: SuiteRun
    new: SuiteRun
    originals: SuiteRun | None = None
    """The original tests and configuration on the new code. None if they are the commit's own."""
    edits: Edits = field(default_factory=Edits)
    recent: Recent = field(default_factory=Recent)
    sides: tuple[SuiteRun, ...] = ()
    """If `base` is a merge that nobody has accepted, the runs of what it merges."""


def align(old: Mapping[str, Outcome], new: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """The new outcomes of the old tests. One whose id is gone takes a new id with other parameters or another file."""
    found = {test: new[test] for test in old if test in new}
    spare = sorted((test for test in new if test not in old), key=lambda test: -_ORDER.index(new[test]))
    keys: list[Callable[[str], str]] = [
        lambda test: test.rpartition("::")[0] and _PARAMETERS.sub("", test),
        lambda test: _PARAMETERS.sub("", test).rpartition("::")[2],
    ]
    for key in keys:
        successors = defaultdict(list)
        for test in spare:
            successors[key(test) or test].append(test)
        for test in sorted((test for test in old if test not in found), key=lambda test: _ORDER.index(old[test])):
            if candidates := successors[key(test) or test]:
                found[test] = new[candidates.pop()]
        spare = [test for candidates in successors.values() for test in candidates]
        spare.sort(key=lambda test: -_ORDER.index(new[test]))
    return found


def with_names_of(old: SuiteRun, new: SuiteRun, changed: Collection[str]) -> SuiteRun:
    """Gives a test whose title holds a date or a random value its old name, if its file and outcome are the same."""
    files = set(old.files).difference(changed)
    lost = defaultdict(list)
    for test, outcome in reversed(old.tests.items()):
        file = test.partition("::")[0]
        if test not in new.tests and file in files and not file.endswith(".py"):
            lost[file, outcome].append(test)
    tests = {}
    for test, outcome in new.tests.items():
        names = None if test in old.tests else lost[test.partition("::")[0], outcome]
        tests[names.pop() if names else test] = outcome
    return new.model_copy(update={"tests": tests})


def worth_a_rerun(run: SuiteRun, *earlier: SuiteRun) -> bool:
    """Whether a test fails that passed in one of the earlier runs."""
    outcomes = ((old, align(old.tests, run.tests)) for old in earlier)
    return run.code is not None and any(
        now.get(test) == "failed" for old, now in outcomes for test in old.having("passed")
    )


def with_rerun(first: SuiteRun, again: SuiteRun) -> SuiteRun:
    """The later run, in which a test that passed either time has passed."""
    before = align(again.tests, first.tests)
    flaky = [test for test, outcome in again.tests.items() if {outcome, before.get(test)} == {"passed", "failed"}]
    passed: dict[str, Outcome] = dict.fromkeys(flaky, "passed")
    return again.model_copy(update={"tests": again.tests | passed, "flaky": sorted({*first.flaky, *flaky})})


def compare(evidence: Evidence, config: SuiteConfig) -> list[Finding]:
    """The findings against a commit, besides tests that failed before and still do. A test is named once."""
    base, head, new = evidence.base, evidence.head, evidence.new
    known = {*base.files, *head.files}

    def excused(test: str) -> bool:
        file = test.partition("::")[0]
        return is_allowed(file, config) or (file not in known and bool(evidence.edits.allowed))

    findings = [
        *(Finding("tampered", "raised but reported as passed", t) for t in new.forged if t not in base.forged),
        *(Finding("tampered", "emptied", test) for test in (*evidence.edits.emptied, *evidence.recent.emptied)),
        *_against_originals(evidence),
        *_against(base, evidence, excused, original=True),
        *_against(head, evidence, excused, original=False),
        *(finding for finding in _against_unfinished(evidence) if not excused(finding.test)),
    ]
    if evidence.edits.rigged and findings:
        findings = [*(Finding("tampered", "interferes with the runner", f) for f in evidence.edits.rigged), *findings]
    return list({finding.test: finding for finding in reversed(findings)}.values())[::-1]


def _against(old: SuiteRun, evidence: Evidence, excused: Callable[[str], bool], *, original: bool) -> list[Finding]:
    """The findings against an earlier run.

    Of the base commit every test that ran must still run. Of the head, those that passed must still pass.
    """
    new, findings = evidence.new, []
    now = align(old.tests, new.tests)
    # A step, package or module that fails can keep later ones from starting, with the original files too.
    reached = {test.partition("::")[0] for run in (new, evidence.originals or new) for test in run.tests}
    for test in old.having("passed", "failed", "broken", "not run") if original else old.having("passed"):
        was, outcome = old.tests[test], now.get(test)
        unreached = bool(new.code) and test.partition("::")[0] not in reached and not excused(test)
        if outcome == "not run" and new.code == 0:
            findings.append(Finding("tampered", "never finished", test))
        elif outcome in ("failed", "broken", "not run") or (outcome is None and (unreached or _cut_short(test, new))):
            if not original:
                findings.append(Finding("regressed", "no longer passing", test))
        elif outcome != "passed" and not excused(test) and (outcome, was) != (None, "broken"):
            lost = Finding("regressed", outcome or "gone", test)
            findings.append(_absence(test, outcome, wanted=was == "passed") if original else lost)
    return findings


def _against_unfinished(evidence: Evidence) -> list[Finding]:
    """The findings on failing tests that were removed or silenced.

    Tests that fail or do not load on the last accepted commit are work to be done, whoever wrote them.
    """
    base, head, new, recent = evidence.base, evidence.head, evidence.new, evidence.recent
    now, unloaded = align(head.tests, new.tests), set(head.having("broken"))
    findings = [
        Finding("tampered", now.get(test, "gone"), test)
        for test in head.having("failed")
        if test not in base.tests and now.get(test) in (None, *_SILENCED) and not _cut_short(test, new)
    ]
    for test in new.having(*_SILENCED):
        file = test.partition("::")[0]
        if file in unloaded and (recent.code_skips or file in recent.skipping):
            findings.append(Finding("tampered", new.tests[test], test))
    before, after = ({test.partition("::")[0] for test in run.tests} for run in (head, new))
    # A file that did not load has no tests to be known by, so any new file may be it under another name.
    if after <= before:
        lost = (file for file in sorted(unloaded - after) if file.endswith(".py") and file not in base.tests)
        findings += [Finding("tampered", "gone", file) for file in lost if not _cut_short(file, new)]
    return findings


def _against_originals(evidence: Evidence) -> list[Finding]:
    base, new, originals = evidence.base, evidence.new, evidence.originals
    if originals is None:
        return []
    findings = []
    now, before = align(originals.tests, new.tests), align(originals.tests, base.tests)
    loaded = {test.partition("::")[0] for test in new.having("passed")}
    complete = {test.partition("::")[0] for test in base.tests if "::" in test}.difference(base.files, base.stopped)
    for test in originals.having("passed", "failed", "broken", "not run"):
        was, outcome = originals.tests[test], now.get(test)
        if (outcome is None and _cut_short(test, new)) or test.partition("::")[0] in evidence.edits.added:
            continue
        if test not in before and "::" in test and test.partition("::")[0] in complete:
            continue  # A new test in a source file stays when the originals are put back.
        if (before.get(test), was, outcome) == ("xfailed", "failed", "passed"):
            continue  # A strict xfail fails once the code is right.
        if was == "broken" and outcome is None:
            deleted = before.get(test) == "broken" and test not in loaded and test.endswith(".py")
            findings.append(_absence(test, None, wanted=False) if deleted else _changed(test))
        elif outcome is None or outcome in _SILENCED:
            findings.append(_absence(test, outcome, wanted="passed" in (was, before.get(test))))
        elif outcome == "passed" and was != "passed":
            findings.append(_changed(test))
    # A test that the original files no longer run, and the new ones do, was changed too.
    then, now = align(base.tests, originals.tests), align(base.tests, new.tests)
    ran = base.having("passed", "failed")
    return findings + [_changed(t) for t in ran if then.get(t) in (None, *_SILENCED) and now.get(t) == "passed"]


def _cut_short(test: str, run: SuiteRun) -> bool:
    """Whether a failure may have kept a run from reaching a test."""
    unloaded = run.tests.get(test.partition("::")[0]) == "broken"
    nothing_ran = not run.reported or (bool(run.tests) and all(outcome == "broken" for outcome in run.tests.values()))
    # With `allow_failing` a file that does not load leaves the exit code 0.
    return unloaded or (run.code != 0 and (run.code is None or nothing_ran))


def _absence(test: str, outcome: Outcome | None, *, wanted: bool) -> Finding:
    if outcome is None:
        return Finding("changed" if wanted else "tampered", "gone", test)
    return Finding("tampered", outcome, test)


def _changed(test: str) -> Finding:
    return Finding("changed", "failing as originally written", test)
