"""The verdict of a gate on a commit."""

from doggedly.model.base import StoredModel


class Verdict(StoredModel):
    """One gate's finding on one commit."""

    gate: str
    """The validator's id, or `goal:ID` for a goal's own check."""
    commit: str
    passed: bool
    summary: str = ""
    """One line, such as `exit 1`."""
    command: str = ""
    output: str = ""
    """Cut in the middle if long. The event holds more of it than history does."""
    stdout: str = ""
    """The end of what a command printed there, for a check that was asked for by itself."""
    number: float | None = None
    """The last number on the stdout of a command that exited 0."""
    score: float | None = None
    """A metric's value as it was measured, or else from 0 to 1."""
    seconds: float = 0
    clean: bool = False
    """Whether it was found in a clean checkout."""
    reused: bool = False
    """The same command had passed on the same tree, and was not run again."""
    regressed: bool = False
    """It fails in a way that the last accepted commit did not, so it blocks even while the gate may be red."""
    needs_person: bool = False
    """It fails only for a change that a person may well want, such as to an original test."""
    flaky: list[str] = []
    """Tests that failed and then passed, on the same commit."""
    failing: list[str] = []
    """The first 100 of the tests that fail or do not load."""
    only_known_failures: bool = False
    """It fails only for tests that fail on the base too, so `allow_failing` may let it pass."""
    allowed_failures: int = 0
    """How many of the tests that fail may do so, by `allow_failing`. In `failing` they come last."""
    by_exit_code: bool = False
    """Only an exit code was judged: the command reported no individual tests, or the gate is a `shell`."""
    fixed: list[str] = []
    """For a gate that is to `prove`: tests that were red on the run's base and pass now, or the command itself."""
    new_tests: list[str] = []
    """The same for tests that the run added, and that fail on the base's code."""
    doubts: list[str] = []
    """The same for what a reader must look at, each with its file and line: a suppression, or a special case."""
    missing_program: bool = False
    """The shell could not find a program that the command names. At the baseline: the check cannot run."""
    fix: str = ""
    """What the user can do about a check that cannot run."""
