"""The entries of a task's `milestone_validators`. At run time a validator is called a gate.

What differs by type is an attribute or a method of `ValidatorBase`, so that no other module tests a `type`.
"""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Protocol, Self

from pydantic import BeforeValidator, Field, model_validator

from doggedly.model.base import ConfigModel
from doggedly.model.task.bundle import FunctionName
from doggedly.model.task.goals import Id, Text
from doggedly.model.task.suite import SuiteConfig

Runs = Literal["after_every_session", "every_n_sessions", "final", "on_demand", "before_destructive_action"]
OnFail = Literal["retry_with_modification", "pause_for_hitl", "continue", "abort"]
Seconds = Annotated[float, Field(gt=0, le=604_800)]
Percent = Annotated[float, Field(ge=0, le=100)]
Direction = Literal["ge", "le", "eq"]

PROTECTED = "protected_paths"
"""The id of the gate that guards a task's `protected_paths`."""


class ShellConfig(ConfigModel):
    command: Text
    """Passes when it exits 0."""
    timeout_seconds: Seconds = 1800
    """A command that runs longer is ended, and fails."""
    hidden_files: Text | None = None
    """An untracked folder, found from the task file, that is laid over a checkout for this check alone."""


class Measured(ConfigModel):
    command: Text | None = None
    """Prints the number, as the last one on stdout."""
    measurement: Text | None = None
    """Another name for `command`."""

    @model_validator(mode="after")
    def _has_one_command(self) -> Self:
        if (self.command is None) == (self.measurement is None):
            raise ValueError("give either `command` or `measurement`: they are two names for one key")
        return self

    @property
    def line(self) -> str:
        return self.command or self.measurement or ""


class MetricConfig(Measured):
    threshold: float = 0
    direction: Direction = "ge"
    """Whether the number must be at least, at most or exactly the threshold."""
    timeout_seconds: Seconds = 1800
    """A command that runs longer is ended, and fails."""
    hidden_files: Text | None = None
    """An untracked folder, found from the task file, that is laid over a checkout for this check alone."""

    @property
    def wanted(self) -> str:
        bound = {"ge": "at least", "le": "at most", "eq": "exactly"}[self.direction]
        return f"{bound} {self.threshold:.10g}"


class GitConfig(ConfigModel):
    min_commits: int = Field(default=0, ge=0)
    """Merges are not counted."""
    max_revert_commits: int = Field(default=0, ge=0)
    min_files_changed: int = Field(default=0, ge=0)
    base_ref: Text | None = None
    """Where counting starts. By default the run's base. `HEAD` is the commit that is checked."""
    require_clean: bool = False
    """The work adds no conflict markers or leftover files, and set-up changes no committed file."""


class GoalGraphConfig(ConfigModel):
    min_completion_pct: Percent = 0
    """How many of the goals must be done. A value of at most 1 is a fraction."""
    max_blocked_pct: Percent = 1
    """How many may wait for a goal that failed. A value of at most 1 is a fraction."""
    max_failed_goals: int | None = Field(default=None, ge=0)
    require_no_cycles: bool = False


class JudgeConfig(ConfigModel):
    rubric: Text
    """What the work is scored against."""
    model: Text | None = None
    """By default the judge's."""
    threshold: float = Field(default=0.7, ge=0, le=1)
    """The least score that passes."""
    max_trajectory_steps: int = Field(default=100, ge=0, le=2000)
    """How many of the agent's latest steps the judge sees."""
    timeout_seconds: Seconds = 600
    """A judge that takes longer is ended, and the validator fails."""


class PythonConfig(ConfigModel):
    function: FunctionName
    """`file.py:function` or `module:function`, found from the task file."""
    args: dict[str, Any] = {}
    """Handed to the function."""
    threshold: float = 1
    """The least that passes, if the function returns a number."""
    timeout_seconds: Seconds = 1800
    """A function that runs longer is ended, and fails."""
    source: str | None = None
    """The text of the function's file. Filled in when the task is loaded."""


class ValidatorBase(ConfigModel):
    vouches: ClassVar[bool] = True
    """Whether its pass can make a run verified."""
    in_workflow: ClassVar[bool] = False
    """Whether the workflow decides it, with no command. It then has no baseline and no run in a clean checkout."""
    needs_judge: ClassVar[bool] = False
    """Whether it costs a session of the judge. It then sees only a commit that nothing else has rejected."""
    reads_goal_links: ClassVar[bool] = False
    """Whether the run's state must keep each goal's group and dependencies for it."""
    runs_command: ClassVar[bool] = False
    """Whether it runs a shell command of the user's. A run does not start if that cannot run on the base commit."""
    depends_on_tree: ClassVar[bool] = False
    """Whether its pass holds for any commit with the same files."""
    needs_checkout: ClassVar[bool] = True
    """Whether its runner needs the lane checked out at the commit, and set up."""
    reads_only_commits: ClassVar[bool] = False
    """Whether it reads only git objects. Its failure is then never put down to contention with another lane."""
    passes_idle: ClassVar[bool] = False
    """Whether it passes without any work, so that its pass shows no progress."""
    by_exit_code: ClassVar[bool] = False
    """Whether only an exit code is judged."""
    scores_a_fraction: ClassVar[bool] = True
    """Whether a score from 0 to 1 is the share that is achieved. If not, the overall score counts pass or fail."""

    id: Id
    """Names the validator in verdicts and reports."""
    runs: Runs | None = None
    """When it must pass. If left out it ratchets: once green it stays green, and the last goal needs it."""
    n: int | None = Field(default=None, ge=1)
    """The N of `every_n_sessions`."""
    on_fail: OnFail = "retry_with_modification"
    """What a failure leads to."""
    weight: float = Field(default=1, ge=0, le=1_000_000)
    """Its share in the overall score of a commit."""
    clean: bool = True
    """Whether its last run is in a clean checkout. Turn it off for a check that needs ignored outputs."""

    @model_validator(mode="after")
    def _n_goes_with_its_mode(self) -> Self:
        if (self.n is not None) != (self.runs == "every_n_sessions"):
            raise ValueError("`n` and `runs: every_n_sessions` go together: give both or neither")
        return self

    @property
    def hidden_files(self) -> str | None:
        """The folder that is laid over the checkout for this check alone."""
        return None

    def move_hidden_files(self, folder: str) -> None:
        """Points `hidden_files` at another folder. It is called only where there are some."""
        raise NotImplementedError

    @property
    def test_command(self) -> str | None:
        """The command that runs tests, and that a new failing test turns red."""
        return None

    @property
    def suite(self) -> SuiteConfig | None:
        """The settings of the test suite, if its verdicts name single tests."""
        return None

    @property
    def user_function(self) -> PythonConfig | None:
        """The settings of the user's Python function, whose source is pinned when the task is loaded."""
        return None

    @property
    def allows_failing(self) -> bool:
        """Whether the tests that fail on the base commit may go on failing."""
        return False

    @property
    def judges_set_up(self) -> bool:
        """Whether it looks at what set-up changes in committed files, which the next checkout undoes."""
        return False

    def with_failing_allowed(self) -> Self:
        """The validator as it runs once a person has chosen `allow_failing`."""
        return self

    def describe(self) -> str:
        """What is checked, for a person."""
        return f"the validator `{self.id}`"

    def requirement(self) -> str:
        """What the work must do to pass, for the agent's prompt."""
        return self.describe()


class _CommandConfig(Protocol):
    hidden_files: str | None


class CommandValidator(ValidatorBase):
    """The base of the validators that run a shell command. Their `config` must have `hidden_files`."""

    runs_command = True

    if TYPE_CHECKING:  # A real field would move `config` before `type` in the stored JSON.
        config: _CommandConfig

    @property
    def hidden_files(self) -> str | None:
        return self.config.hidden_files

    def move_hidden_files(self, folder: str) -> None:
        self.config.hidden_files = folder


class ShellValidator(CommandValidator):
    """Passes when a command exits 0, whatever was done to its tests."""

    depends_on_tree = True
    by_exit_code = True

    type: Literal["shell"] = "shell"
    config: ShellConfig

    @property
    def test_command(self) -> str:
        return self.config.command

    def describe(self) -> str:
        return f"`{self.config.command}`"

    def requirement(self) -> str:
        return f"`{self.config.command}` must exit 0"


class SuiteValidator(CommandValidator):
    """Judges a test suite test by test, against the tests as they were."""

    depends_on_tree = True
    type: Literal["test_suite"] = "test_suite"
    config: SuiteConfig

    @property
    def test_command(self) -> str:
        return self.config.command

    @property
    def suite(self) -> SuiteConfig:
        return self.config

    @property
    def allows_failing(self) -> bool:
        return self.config.allow_failing

    def with_failing_allowed(self) -> Self:
        return self.model_copy(update={"config": self.config.model_copy(update={"allow_failing": True})})

    def describe(self) -> str:
        return f"the tests of `{self.config.command}`"

    def requirement(self) -> str:
        if self.config.allow_failing:
            return f"`{self.config.command}` must pass, but for the tests that failed before this run"
        return f"`{self.config.command}` must exit 0"


class MetricValidator(CommandValidator):
    """Holds the number that a command prints against a threshold."""

    scores_a_fraction = False

    type: Literal["metric"] = "metric"
    config: MetricConfig

    def describe(self) -> str:
        return f"the last number that `{self.config.line}` prints is {self.config.wanted}"


class GitValidator(ValidatorBase):
    """Sets limits on the run's commits."""

    vouches = False
    reads_only_commits = True

    type: Literal["git"] = "git"
    config: GitConfig = Field(default_factory=GitConfig)

    @property
    def judges_set_up(self) -> bool:
        return self.config.require_clean

    def describe(self) -> str:
        config = self.config
        limits = {
            f"at least {config.min_commits} commits": config.min_commits > 1,
            "a commit": config.min_commits == 1,
            f"at least {config.min_files_changed} of the files changed": config.min_files_changed,
            f"at most {config.max_revert_commits} reverts": True,
            "no conflict markers, leftover files or files that set-up would change": config.require_clean,
        }
        wanted = ", ".join(limit for limit, applies in limits.items() if applies)
        return f"the git history since {config.base_ref or 'the run began'} has {wanted}"


class GoalGraphValidator(ValidatorBase):
    """Sets limits on how the run's goals stand."""

    vouches = False
    in_workflow = True
    reads_goal_links = True
    passes_idle = True

    type: Literal["goal_graph"] = "goal_graph"
    config: GoalGraphConfig = Field(default_factory=GoalGraphConfig)

    def describe(self) -> str:
        return "enough of the goals are done, by the runtime's own count"


class JudgeValidator(ValidatorBase):
    """Has the judge score the work against a rubric."""

    vouches = False
    in_workflow = True
    needs_judge = True

    type: Literal["llm_judge"] = "llm_judge"
    config: JudgeConfig

    def describe(self) -> str:
        return f"a judge reads the work and scores it against this: {self.config.rubric}"


class PythonValidator(ValidatorBase):
    """Calls a function of yours."""

    type: Literal["python"] = "python"
    config: PythonConfig

    @property
    def user_function(self) -> PythonConfig:
        return self.config

    def describe(self) -> str:
        return f"the Python function `{self.config.function}`"


class Protection(ValidatorBase):
    """The gate that a task's `protected_paths` stand for. It is not written as a validator."""

    vouches = False
    needs_checkout = False
    reads_only_commits = True
    passes_idle = True

    type: Literal["protection"] = "protection"
    paths: list[str]

    def describe(self) -> str:
        return f"do not change, add, delete or rename anything in {', '.join(f'`{path}`' for path in self.paths)}"


def with_default_type(value: Any) -> Any:
    """A validator with no `type` is the gate that `--check` makes."""
    if not isinstance(value, dict) or value.get("type") is not None:
        return value
    config = value.get("config")
    if isinstance(config, dict) and config.get("exit_code_fallback") is None:
        value = value | {"config": config | {"exit_code_fallback": True}}
    return value | {"type": "test_suite"}


Validator = Annotated[
    SuiteValidator
    | ShellValidator
    | MetricValidator
    | GitValidator
    | GoalGraphValidator
    | JudgeValidator
    | PythonValidator,
    Field(discriminator="type"),
    BeforeValidator(with_default_type),
]
