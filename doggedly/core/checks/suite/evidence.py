"""Which tests show that the work did something."""

from doggedly.core.checks.suite.compare import align
from doggedly.model.task.suite import SuiteRun


def fixed_tests(base: SuiteRun, as_written: SuiteRun, new: SuiteRun) -> list[str]:
    """The tests that were red on the base, and pass both as they were written and as they are."""
    before, now = align(as_written.tests, base.tests), align(as_written.tests, new.tests)
    return [
        test
        for test in as_written.having("passed")
        if now.get(test) == "passed"
        and test not in as_written.flaky
        and (before.get(test) or base.tests.get(_scope(test))) in ("failed", "broken")
    ]


def added_tests(base: SuiteRun, new: SuiteRun) -> list[str]:
    """The passing tests that the base did not have."""
    known = align(new.tests, base.tests)
    return [test for test in new.having("passed") if test not in known]


def failing_without_the_work(added: list[str], on_old_code: SuiteRun) -> list[str]:
    """Those that fail outright come first. A test that does not load or compile shows less."""
    outcomes = align(dict.fromkeys(added, "passed"), on_old_code.tests)
    nothing_built = bool(on_old_code.code) and not on_old_code.having("passed", "failed", "broken")
    unloaded = set(on_old_code.having("broken"))
    return [
        *(test for test in added if outcomes.get(test) == "failed"),
        *(test for test in added if test not in outcomes and (nothing_built or _scope(test) in unloaded)),
    ]


def _scope(test: str) -> str:
    return test.partition("::")[0]
