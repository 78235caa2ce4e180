"""A task's `strategy`: each kind with its settings.

What differs by kind is an attribute or a method of `StrategyBase`, so that no other module tests a `kind`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, ConfigDict, Field, PositiveInt, model_validator

from doggedly.model.agents import AgentSpec
from doggedly.model.base import ConfigModel
from doggedly.model.task.bundle import Bundle, FunctionName
from doggedly.model.task.goals import MAX_GOALS, Goal, Text
from doggedly.model.task.scripts import ScriptConfig
from doggedly.model.task.strategy_configs import MonitorConfig, PairConfig, RalphConfig, SelfCritiqueConfig, TreeConfig

Number = TypeVar("Number", bound=float)
Keys = tuple[str, ...]
"""The path of a key from the strategy that has it, such as `("config", "critic_type")`."""

DEFAULT_KIND = "sequential"


def _in_order(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("is `[least, most]`. Put the smaller number first")
    return span


Span = Annotated[tuple[Number, Number], AfterValidator(_in_order)]


class StrategyBase(ConfigModel):
    """What every kind of strategy takes."""

    repairs: ClassVar[bool] = True
    """Whether an agent may mend a result that fails the final gates. If not, a person is asked."""
    listens: ClassVar[bool] = False
    """Whether it may `receive` messages. A run with no such strategy refuses them."""
    has_final_review: ClassVar[bool] = True
    """Whether the prompt is a request that a diff could meet, so that the final review can compare the two."""
    runs_user_code: ClassVar[bool] = False
    """Whether it runs the user's Python outside the sandbox. A repository's defaults may not name such a kind."""
    is_script: ClassVar[bool] = False
    """Whether it is a script or a machine: a file with its own prompts, steps and run settings."""
    runs_goal_loop: ClassVar[bool] = False
    """Whether its state is that of the goal loop, which a fork or a merge can continue under another `config`."""
    ends_with_its_goals: ClassVar[bool] = False
    """Whether a fork has nothing to do once every goal is done."""
    in_progress_fields: ClassVar[tuple[str, ...]] = ()
    """The fields of its state that a fork drops: work that is not yet accepted, and the parent's own clock."""

    prompt: Text | None = None
    """Added to the task's prompt, for this strategy alone."""
    agent: AgentSpec | None = None
    """In place of the task's, for this strategy alone."""
    inner: "Strategy | None" = None
    """A strategy that does each working step, in place of one session."""

    @property
    def takes_goals(self) -> bool:
        """Whether the task may list `goals` for it."""
        return False

    @property
    def stages(self) -> Sequence["Strategy"]:
        """The strategies that it runs in sequence."""
        return ()

    @property
    def script(self) -> ScriptConfig | None:
        """The settings of its script or machine."""
        return None

    def faults(self, *, has_judge: bool, has_scoring_gate: bool) -> Iterator[tuple[Keys, str]]:
        """The faults that its fields' own validation does not find, each with a message that says the fix."""
        yield from ()

    def keys_needing_judge(self) -> list[Keys]:
        """The keys whose values need the task to have a judge."""
        return []

    def path_patterns(self) -> dict[Keys, list[str]]:
        """Its lists of repository paths and globs, which are checked like `protected_paths`."""
        return {}

    @classmethod
    def added_goals(cls, state: Mapping[str, Any]) -> list[Goal]:
        """The goals in a checkpoint of its state that the task does not list."""
        return []

    @classmethod
    def state_with(cls, *, done: Sequence[str], added: Sequence[Goal] = ()) -> dict[str, Any]:
        """The checkpoint that a fork or a merge starts it from. A kind that `takes_goals` overrides this."""
        return {}


class GoalLoopStrategy(StrategyBase):
    """The base of the kinds that run the goal loop."""

    runs_goal_loop = True
    ends_with_its_goals = True
    in_progress_fields = ("begun",)

    @classmethod
    def added_goals(cls, state: Mapping[str, Any]) -> list[Goal]:
        return [Goal.model_validate(goal) for goal in state.get("added", ())]

    @classmethod
    def state_with(cls, *, done: Sequence[str], added: Sequence[Goal] = ()) -> dict[str, Any]:
        state = {"added": [goal.model_dump(exclude_defaults=True) for goal in added]} if added else {}
        return {**state, "done": list(done)}


class CritiqueStrategy(StrategyBase):
    """The base of the kinds that alternate a builder and a critic."""

    ends_with_its_goals = True
    in_progress_fields = ("pursuit", "built", "error")


class ScriptStrategy(StrategyBase):
    """The base of a script and a machine."""

    has_final_review = False
    runs_user_code = True
    is_script = True

    def faults(self, *, has_judge: bool, has_scoring_gate: bool) -> Iterator[tuple[Keys, str]]:
        for key in ("prompt", "inner"):
            if getattr(self, key):
                yield (key,), f"a {kind_of(type(self))} has its own prompts and steps. Remove `{key}`"


class Rung(ConfigModel):
    """One more way to try a goal whose attempts are used up."""

    split: bool = False
    """A planner splits it into smaller goals, which go on from the next rung."""
    model: Text | None = None
    agent: AgentSpec | None = None
    strategy: "Strategy | None" = None
    attempts: int = Field(default=1, ge=1)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.split == bool(self.model or self.agent or self.strategy) or (self.split and self.attempts != 1):
            raise ValueError("a rung is either `split: true` alone, or has a `model`, an `agent` or a `strategy`")
        return self

    def agent_for(self, usual: AgentSpec) -> AgentSpec:
        spec = self.agent or usual
        return spec.model_copy(update={"model": self.model or spec.model})


class SingleConfig(ConfigModel):
    max_attempts_per_goal: int = Field(default=3, ge=1)
    """Attempts that a goal gets before it escalates, or a person is asked."""
    escalation: list[Rung] = Field(default=[], max_length=20)
    """What is tried, in order, between a goal's last attempt and asking a person."""
    git_commit_each_session: bool = False
    """True keeps each session's commits on the branch, where a goal is otherwise one commit."""


class GraphConfig(SingleConfig):
    max_parallel: int | None = Field(default=None, ge=1, le=64)
    """How many goals may be worked on at once. By default 1 of your own goals, and up to 4 of a planner's."""


class SequentialConfig(GraphConfig):
    target_subgoals: PositiveInt | Span[PositiveInt] | None = None
    """How many goals to ask the planner for: a number, or `[least, most]`."""


class DecompositionConfig(GraphConfig):
    decomposer_model: Text | None = None
    """The planner's model. By default the agent's."""
    max_subgoals: int = Field(default=12, ge=1, le=MAX_GOALS)
    """A plan with more goals to work on is sent back."""


class CompositeConfig(ConfigModel):
    stages: list["Strategy"] = Field(min_length=1, max_length=50)
    """Each starts from what the one before it left."""


class CustomConfig(ConfigModel):
    """Every other key is a setting of the function's own."""

    model_config = ConfigDict(extra="allow")

    function: FunctionName
    """`file.py:function` or `module:function`, found from the task file."""
    bundle: Bundle | None = None
    """The function's file with what it needs. Filled in when the task is loaded."""


class Single(GoalLoopStrategy):
    """One goal, with no plan."""

    kind: Literal["single"] = "single"
    config: SingleConfig = Field(default_factory=SingleConfig)


class Sequential(GoalLoopStrategy):
    """A graph of goals, given or planned, done in the order of their dependencies."""

    kind: Literal["sequential"] = "sequential"
    config: SequentialConfig = Field(default_factory=SequentialConfig)

    @property
    def takes_goals(self) -> bool:
        return True


class Decomposition(GoalLoopStrategy):
    """A plan that a person reviews before it is carried out."""

    kind: Literal["decomposition"] = "decomposition"
    config: DecompositionConfig = Field(default_factory=DecompositionConfig)


class Pair(CritiqueStrategy):
    """A builder and a read-only critic, which may be different agents."""

    kind: Literal["pair"] = "pair"
    config: PairConfig = Field(default_factory=PairConfig)


class SelfCritique(CritiqueStrategy):
    """A builder whose critic is a command, the task's judge, or its own agent."""

    kind: Literal["self_critique"] = "self_critique"
    config: SelfCritiqueConfig = Field(default_factory=SelfCritiqueConfig)

    def keys_needing_judge(self) -> list[Keys]:
        return [("config", "critic_type")] if self.config.critic_type == "llm" else []


class Ralph(StrategyBase):
    """Time-boxed iterations, of which only those that improve a metric are kept."""

    repairs = False
    ends_with_its_goals = True
    in_progress_fields = ("begun",)

    kind: Literal["ralph"] = "ralph"
    config: RalphConfig

    def path_patterns(self) -> dict[Keys, list[str]]:
        return {("config", "mutable_paths"): self.config.mutable_paths}


class Tree(StrategyBase):
    """Rounds of parallel trials, of which the best is kept."""

    kind: Literal["tree"] = "tree"
    config: TreeConfig = Field(default_factory=TreeConfig)

    def faults(self, *, has_judge: bool, has_scoring_gate: bool) -> Iterator[tuple[Keys, str]]:
        if not (self.config.scorer_command or self.keys_needing_judge() or has_judge or has_scoring_gate):
            yield (), "nothing can score its trials. Add a `scorer_command`, a `judge` or a validator"

    def keys_needing_judge(self) -> list[Keys]:
        if self.config.scorer_model:
            return [("config", "scorer_model")]
        return [("config", "scorer_type")] if self.config.scorer_type == "llm" else []


class Monitor(StrategyBase):
    """Responds each time that a command, a metric or a signal fires."""

    listens = True
    has_final_review = False

    kind: Literal["monitor"] = "monitor"
    config: MonitorConfig = Field(default_factory=MonitorConfig)


class Composite(StrategyBase):
    """Strategies in sequence."""

    kind: Literal["composite"] = "composite"
    config: CompositeConfig

    @property
    def takes_goals(self) -> bool:
        return any(stage.takes_goals for stage in self.stages)

    @property
    def stages(self) -> Sequence["Strategy"]:
        return self.config.stages


class Custom(StrategyBase):
    """A function of yours. `kind: file.py:function` is short for it."""

    listens = True
    runs_user_code = True

    kind: Literal["custom"] = "custom"
    config: CustomConfig


class Scripted(ScriptStrategy):
    """An async Python function under `@script`."""

    kind: Literal["script"] = "script"
    config: ScriptConfig

    @property
    def script(self) -> ScriptConfig:
        return self.config


class StateMachine(ScriptStrategy):
    """A `Machine` in a Python file."""

    listens = True

    kind: Literal["machine"] = "machine"
    config: ScriptConfig

    @property
    def script(self) -> ScriptConfig:
        return self.config


# A task that names no kind gets the first.
Strategy = Annotated[
    Sequential
    | Single
    | Decomposition
    | Pair
    | SelfCritique
    | Ralph
    | Tree
    | Monitor
    | Composite
    | Custom
    | Scripted
    | StateMachine,
    Field(discriminator="kind"),
]

STRATEGY_CLASSES: tuple[type[StrategyBase], ...] = get_args(get_args(Strategy)[0])


def kind_of(strategy: type[StrategyBase]) -> str:
    return str(strategy.model_fields["kind"].default)


def strategy_class(kind: object) -> type[StrategyBase]:
    """The class of a `kind` in data that may not be validated yet. An unknown kind gets the base's defaults."""
    return next((strategy for strategy in STRATEGY_CLASSES if kind_of(strategy) == kind), StrategyBase)
