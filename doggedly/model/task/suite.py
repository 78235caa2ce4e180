"""The settings of a `test_suite` validator, and what one run of a suite finds."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from doggedly.model.base import ConfigModel, StoredModel
from doggedly.model.task.goals import Text

Outcome = Literal["passed", "failed", "broken", "not run", "skipped", "xfailed", "deselected"]
"""`broken` is a file of tests that could not be loaded. `not run` is a test that was found and never finished."""


def _inside(text: str) -> str:
    path = PurePosixPath(text.strip())
    if path.is_absolute() or ".." in path.parts or text.startswith("~"):
        raise ValueError("give a path inside the repository, relative to its top, such as tests/ or build/junit.xml")
    return str(path)


Inside = Annotated[Text, AfterValidator(_inside)]


class SuiteConfig(ConfigModel):
    command: Text
    """Runs the tests."""
    timeout_seconds: float = Field(default=1800, gt=0, le=604_800)
    """A run of the command that takes longer is ended, and fails."""
    junit_xml: Inside | None = None
    """The path or glob of the JUnit reports that the command writes. The common runners need none."""
    hidden_files: Text | None = None
    """An untracked folder, found from the task file, that is laid over a checkout for this check alone."""
    exit_code_fallback: bool = False
    """Judge by exit code as long as the command reports no individual tests."""
    allow_test_changes: bool | list[Inside] = False
    """Whether original tests and test configuration may change without a person, or the paths and globs that may."""
    allow_failing: bool = False
    """Whether tests that fail on the base commit may go on failing."""
    reruns: int = Field(default=2, ge=0, le=10)
    """How often the command is repeated while a test that was green fails."""
    test_dir: Inside | None = None
    """A folder of tests, where the usual names do not find it."""
    test_glob: Inside | None = None
    """The names of test files, where the usual ones do not find them."""
    min_test_count: int = Field(default=0, ge=0)
    """At least so many tests must run."""
    min_assertion_count: int = Field(default=0, ge=0)
    """The test files must hold at least so many assertions."""
    min_exec_seconds: float = Field(default=0, ge=0)
    """A run of the command that is quicker fails."""


class SuiteRun(StoredModel):
    """One run of a suite's command."""

    code: int | None
    """None if it ran out of time."""
    reported: bool = False
    """Whether a runner was heard from, even with no tests."""
    tests: dict[str, Outcome] = {}
    files: list[str] = []
    """The files that define the tests, where the runner says."""
    forged: list[str] = []
    """Tests that raised an error and were reported as passed."""
    flaky: list[str] = []
    stopped: list[str] = []
    """The `broken` runners, packages and files that crashed or could not be built, so that tests were not reached."""
    repeats: dict[str, int] = {}
    """How often a test failed, where the command runs it several times and it failed more than once."""
    junit_only: bool = False
    """Whether its tests are known only from `junit_xml`, so that no hook has kept them out of the exit code."""

    def having(self, *outcomes: Outcome) -> list[str]:
        return [test for test, outcome in self.tests.items() if outcome in outcomes]

    @property
    def failing(self) -> list[str]:
        return self.having("failed", "broken", "not run")

    @property
    def green(self) -> bool:
        return self.code == 0 and not self.failing and bool(self.having("passed"))

    @property
    def opaque(self) -> bool:
        """Whether only its exit code says anything."""
        return not self.reported or (self.code == 0 and not self.failing and not self.having("passed"))
