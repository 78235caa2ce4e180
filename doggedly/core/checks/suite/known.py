"""Which of a commit's failing tests fail on the base commit too, and so may stay with `allow_failing`."""

from doggedly.core.checks.suite.compare import Evidence, align
from doggedly.model.task.suite import SuiteConfig, SuiteRun


def known_failures(evidence: Evidence) -> list[str]:
    """A crash, a failed build and a test that was never reached are never among them."""
    known = _failed_on(evidence.base, evidence)
    if not evidence.sides:
        return known
    # A test that a merge breaks must not pass for one that failed before.
    on_a_side = {test for side in evidence.sides for test in _failed_on(side, evidence)}
    return [test for test in known if test in on_a_side]


def _failed_on(base: SuiteRun, evidence: Evidence) -> list[str]:
    new, originals = evidence.new, evidence.originals
    before, accepted = align(new.tests, base.tests), align(new.tests, evidence.head.tests)

    def failed_before(test: str) -> bool:
        if test in before:
            return before[test] in ("failed", "broken") and new.repeats.get(test, 1) <= base.repeats.get(test, 1)
        # The tests of a file that did not load are known by the run of the original files.
        file = test.partition("::")[0]
        return base.tests.get(file) == "broken" and file not in base.stopped and test in (originals or new).tests

    failing = (test for test in new.having("failed", "broken") if test not in new.stopped)
    return [test for test in failing if failed_before(test) and accepted.get(test) != "passed"]


def why_not_allowed(gate: str, config: SuiteConfig, base: SuiteRun) -> str | None:
    """The message for a base commit on which `allow_failing` can have no effect."""
    if not config.allow_failing or base.code in (0, None):
        return None
    start = f"the check `{config.command}` ({gate}) fails already, and --allow-failing (`allow_failing`) cannot apply"
    if not set(base.tests) - set(base.stopped):
        return (
            f"{start}: it reports no individual tests.\nRepair what fails, or leave the option out for this check and "
            "let the agent repair it. A runner that is not recognised must write JUnit XML, named in `junit_xml`."
        )
    if base.failing and base.junit_only:
        return (
            f"{start}: its exit code may stand for more than the tests in {config.junit_xml}.\nMake the step that "
            "writes the report exit 0 when tests fail, with the runner's option for that or with `|| true`."
        )
    return None
