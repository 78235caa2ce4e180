"""A task's `strategy`: each kind with its settings."""

from typing import Annotated, ClassVar, Literal, Self, TypeVar

from pydantic import AfterValidator, ConfigDict, Field, PositiveInt, model_validator

from doggedly.model.agents import AgentSpec
from doggedly.model.base import ConfigModel
from doggedly.model.task.bundle import Bundle, FunctionName
from doggedly.model.task.goals import MAX_GOALS, Text
from doggedly.model.task.scripts import ScriptConfig
from doggedly.model.task.strategy_configs import MonitorConfig, PairConfig, RalphConfig, SelfCritiqueConfig, TreeConfig

Number = TypeVar("Number", bound=float)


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

    prompt: Text | None = None
    """Added to the task's prompt, for this strategy alone."""
    agent: AgentSpec | None = None
    """In place of the task's, for this strategy alone."""
    inner: "Strategy | None" = None
    """A strategy that does each working step, in place of one session."""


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
    max_parallel: int = Field(default=1, ge=1, le=64)
    """How many goals may be worked on at once."""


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


class Single(StrategyBase):
    """One goal, with no plan."""

    kind: Literal["single"] = "single"
    config: SingleConfig = Field(default_factory=SingleConfig)


class Sequential(StrategyBase):
    """A graph of goals, given or planned, done in the order of their dependencies."""

    kind: Literal["sequential"] = "sequential"
    config: SequentialConfig = Field(default_factory=SequentialConfig)


class Decomposition(StrategyBase):
    """A plan that a person reviews before it is carried out."""

    kind: Literal["decomposition"] = "decomposition"
    config: DecompositionConfig = Field(default_factory=DecompositionConfig)


class Pair(StrategyBase):
    """A builder and a read-only critic, which may be different agents."""

    kind: Literal["pair"] = "pair"
    config: PairConfig = Field(default_factory=PairConfig)


class SelfCritique(StrategyBase):
    """A builder whose critic is a command, the task's judge, or its own agent."""

    kind: Literal["self_critique"] = "self_critique"
    config: SelfCritiqueConfig = Field(default_factory=SelfCritiqueConfig)


class Ralph(StrategyBase):
    """Time-boxed iterations, of which only those that improve a metric are kept."""

    repairs = False

    kind: Literal["ralph"] = "ralph"
    config: RalphConfig


class Tree(StrategyBase):
    """Rounds of parallel trials, of which the best is kept."""

    kind: Literal["tree"] = "tree"
    config: TreeConfig = Field(default_factory=TreeConfig)


class Monitor(StrategyBase):
    """Responds each time that a command, a metric or a signal fires."""

    listens = True

    kind: Literal["monitor"] = "monitor"
    config: MonitorConfig = Field(default_factory=MonitorConfig)


class Composite(StrategyBase):
    """Strategies in sequence."""

    kind: Literal["composite"] = "composite"
    config: CompositeConfig


class Custom(StrategyBase):
    """A function of yours. `kind: file.py:function` is short for it."""

    listens = True

    kind: Literal["custom"] = "custom"
    config: CustomConfig


class Scripted(StrategyBase):
    """An async Python function under `@script`."""

    kind: Literal["script"] = "script"
    config: ScriptConfig


class StateMachine(StrategyBase):
    """A `Machine` in a Python file."""

    listens = True

    kind: Literal["machine"] = "machine"
    config: ScriptConfig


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
