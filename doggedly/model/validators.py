"""The entries of a task's `milestone_validators`. At run time a validator is called a gate."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from doggedly.model.base import Written
from doggedly.model.goals import Id, Text
from doggedly.model.suite import SuiteConfig

Runs = Literal["after_every_session", "every_n_sessions", "final"]
OnFail = Literal["retry_with_modification", "pause_for_hitl", "continue", "abort"]
Seconds = Annotated[float, Field(gt=0, le=604_800)]


class ShellConfig(Written):
    command: Text
    """Passes when it exits 0."""
    timeout_seconds: Seconds = 1800
    """A command that runs longer is ended, and fails."""


class ValidatorBase(Written):
    id: Id
    """Names the validator in verdicts and reports."""
    runs: Runs | None = None
    """When it must pass. If left out it ratchets: once green it stays green, and the last goal needs it."""
    n: int | None = Field(default=None, ge=1)
    """The N of `every_n_sessions`."""
    on_fail: OnFail = "retry_with_modification"
    """What a failure leads to."""
    weight: float = Field(default=1, ge=0)
    """Its share in the overall score of a commit."""
    clean: bool = True
    """Whether its last run is in a clean checkout. Turn it off for a check that needs ignored outputs."""

    @model_validator(mode="after")
    def _n_goes_with_its_mode(self) -> Self:
        if (self.n is not None) != (self.runs == "every_n_sessions"):
            raise ValueError("`n` and `runs: every_n_sessions` go together: give both or neither")
        return self


class ShellValidator(ValidatorBase):
    """Passes when a command exits 0."""

    type: Literal["shell"] = "shell"
    config: ShellConfig

    def describe(self) -> str:
        return f"`{self.config.command}`"


class SuiteValidator(ValidatorBase):
    """Judges a test suite test by test, against the tests as they were."""

    type: Literal["test_suite"] = "test_suite"
    config: SuiteConfig

    def describe(self) -> str:
        return f"the tests of `{self.config.command}`"


Validator = Annotated[ShellValidator | SuiteValidator, Field(discriminator="type")]
