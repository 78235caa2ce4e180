"""The task file."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, StringConstraints

from doggedly.model.agents import AgentSpec
from doggedly.model.base import ConfigModel
from doggedly.model.task.environment import Environment
from doggedly.model.task.forge import ForgeSpec
from doggedly.model.task.goals import Goal, Id, Label, Text
from doggedly.model.task.hitl import Hitl
from doggedly.model.task.limits import Resources, Summarizer
from doggedly.model.task.permissions import Permissions
from doggedly.model.task.spin import SpinDetection
from doggedly.model.task.strategies import Sequential, Span, Strategy
from doggedly.model.task.validators import Validator

WorkerLabel = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^\s*[\w-]{1,60}\s*$")]

RUN_SETTINGS = (
    *("agent", "checks", "judge", "resources", "workspace", "environment", "runs_on", "permissions"),
    *("protected_paths", "hitl", "spin_detection", "summarizer", "tags"),
)
"""What a script or a machine may say of its run. All but `checks` are keys of a task."""


class WorkspaceSpec(ConfigModel):
    """Where the work starts, and which ignored files go in and out."""

    repo: Text | None = None
    """The repository or folder. By default the one that the command is run in."""
    folder: Text | None = None
    """Where agents, set-up and checks start, from the top of the repository. By default the one that `repo` names."""
    ref: Text = "HEAD"
    """The commit to start from."""
    copy_in: list[Text] = Field(default=[], alias="copy")
    """Ignored files or folders that every lane gets a copy of. They never enter a commit."""
    keep: list[Text] = []
    """Ignored outputs to hand over as artifacts."""
    large_files: list[Text] = []
    """Files, folders or globs in which a new file may be over 50 MB without Git LFS."""


class Task(ConfigModel):
    """A job for a coding agent. Only `prompt` is required."""

    prompt: Text
    """What is to be done."""
    id: Id | None = None
    """The first part of each run's id."""
    name: Label = ""
    """The title in lists and reports."""
    description: str = ""
    """A label for the report."""
    horizon_class: Literal["short", "medium", "long", "very_long", "continuous"] | None = None
    """A label for the report."""
    estimated_duration_hours: Span[NonNegativeFloat] | None = None
    """A label for the report: `[least, most]`."""
    tags: list[str] = []
    """Labels for lists and the report."""
    workspace: WorkspaceSpec = Field(default_factory=WorkspaceSpec)
    goals: list[Goal] | None = Field(default=None, min_length=1)
    """The goal graph. Without it a planner session writes one."""
    strategy: Strategy = Field(default_factory=Sequential)
    agent: AgentSpec = Field(default_factory=AgentSpec)
    environment: Environment = Field(default_factory=Environment)
    runs_on: list[WorkerLabel] = Field(default=[], max_length=20)
    """On a cluster, the labels that a worker must have."""
    milestone_validators: list[Validator] = Field(default=[], max_length=100)
    """The gates that the work must pass."""
    handoff_files: list[Text] = []
    """Listing any puts the handoff files in the lane's root. Names beyond the five standard ones are carried too."""
    protected_paths: list[Text] = []
    """Files, folders or globs that the work may not change."""
    resources: Resources = Field(default_factory=Resources)
    spin_detection: SpinDetection = Field(default_factory=SpinDetection)
    summarizer: Summarizer = Field(default_factory=Summarizer)
    judge: AgentSpec | None = None
    """The agent that judges and summarises. By default the run's, unless that is `custom`."""
    review: bool = True
    """Whether the judge holds the result against the request, unless a check that was red proves it."""
    permissions: Permissions = Field(default_factory=Permissions)
    hitl: Hitl = Field(default_factory=Hitl)
    forge: ForgeSpec = Field(default_factory=ForgeSpec)

    @property
    def judging_agent(self) -> AgentSpec | None:
        return self.judge or (None if self.agent.type == "custom" else self.agent)

    @property
    def title(self) -> str:
        return self.name or self.id or self.prompt.splitlines()[0][:72]
