"""Goals, as a task or a planner writes them."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints

from doggedly.model.base import ConfigModel

MAX_GOALS = 5000
MAX_GOAL_DEPTH = 20
MAX_ID_LENGTH = 100
ID_PATTERN = r"^\w[\w.-]*$"
TEXT_PATTERN = r"^[^\x00]*$"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=TEXT_PATTERN)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, pattern=TEXT_PATTERN)]
Id = Annotated[str, StringConstraints(strip_whitespace=True, pattern=ID_PATTERN, max_length=MAX_ID_LENGTH)]
GoalStatus = Literal["pending", "in_progress", "done", "failed", "blocked", "skipped"]


class Goal(ConfigModel):
    """One piece of the work. A goal with children is a group: only goals without children get sessions."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    id: Id
    """Unique in the run, such as `g.lexer`."""
    name: Label = ""
    """A short title. It becomes the subject of the goal's commits."""
    description: str = ""
    """What to do, for the agent."""
    depends_on: list[Id] = []
    """Goals that must be done first. A group's dependencies hold for all that it contains."""
    check: Text | None = None
    """A shell command that must exit 0 before the goal is accepted. A group's check runs with its last goal."""
    check_timeout_seconds: float = Field(default=1800, gt=0, le=604_800)
    """How long `check` may run."""
    clean: bool = True
    """Whether `check` is run again in the final clean checkout. Turn it off if it needs ignored outputs."""
    verification_criteria: list[str] = []
    """What done means, in words, for the agent."""
    max_attempts: int | None = Field(default=None, ge=1)
    """Overrides the strategy's `max_attempts_per_goal`."""
    parent_id: Id | None = None
    """The group that contains this goal, for graphs that are written as a flat list."""
    children: list["Goal"] = []
    """The goals that this group contains."""

    @property
    def title(self) -> str:
        return self.name or self.id


class Plan(ConfigModel):
    """What a planner submits."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    goals: list[Goal] = Field(min_length=1, max_length=MAX_GOALS)
