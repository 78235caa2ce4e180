"""The requests and results of activities. These values are recorded in history."""

from typing import Any, Literal

from pydantic import Field

from doggedly.model.agents import Access, AgentSpec, Ending, Role
from doggedly.model.base import StoredModel
from doggedly.model.events import CheckStage, Event
from doggedly.model.payloads.approvals import Approval, ApprovalRequest
from doggedly.model.payloads.forks import Parent
from doggedly.model.payloads.machines import Visit
from doggedly.model.payloads.proof import AgentReport
from doggedly.model.payloads.run import Origin, RunOptions, RunState
from doggedly.model.task.environment import Environment
from doggedly.model.task.limits import BudgetThreshold, Resources, Spent, Summarizer, Total
from doggedly.model.task.permissions import Permissions
from doggedly.model.task.scripts import ShellResult
from doggedly.model.task.spec import WorkspaceSpec
from doggedly.model.task.spin import SpinDetection
from doggedly.model.task.validators import Protection, Validator

EARLIER_LANE = "earlier"
"""The lane for earlier code, whose build outputs must not replace those of the work."""
BAD_SETUP = "BadSetup"
"""The type of an activity's failure when the user must repair something."""


class Registration(StoredModel):
    execution: str
    task: Any
    launch: RunOptions
    started: Event


class Registered(StoredModel):
    accepted: bool
    """False if the id belongs to another run."""
    searchable: bool
    """Whether the namespace has our search attributes."""


class Batch(StoredModel):
    events: dict[str, Event]
    saved: RunState | None = None


class InheritRequest(StoredModel):
    origin: Origin
    parents: list[Parent]


class PinRequest(StoredModel):
    workspace: WorkspaceSpec
    dirty: bool


class LaneConfig(StoredModel):
    """All that an activity needs to make a lane for this run, on any host."""

    origin: Origin
    workspace: WorkspaceSpec
    environment: Environment
    handoff_files: list[str] = []
    checks: list[str] = []
    """The commands of the user's checks, which show what to set up."""
    setup_fallbacks: dict[str, int] = {}
    """For each detected step of set-up, how many of its ways failed on the base commit."""
    allow: list[str] = []
    """The rules of `permissions.allow`, which open paths in the sandbox."""
    hidden_files: list[str] = []
    """The folders that the checks name."""


class LaneRequest(StoredModel):
    site: LaneConfig
    lane: str
    commit: str


class SetUpRequest(LaneRequest):
    agents: list[AgentSpec]


class SetUpResult(StoredModel):
    fallbacks: dict[str, int] = {}
    is_slow: bool = False
    """Whether it pays to set other lanes up ahead of their use."""
    room: int = 1
    """How many agents the machine takes at once."""


class WarmUpRequest(LaneRequest):
    purpose: Literal["work", "files", "clean"]
    """`files` makes a clean checkout with no command run in it, and `clean` sets that up for the commit."""


class Evidence(StoredModel):
    """The diff and steps that the activity appends to a prompt, so that they stay out of history."""

    diff_from: str | None = None
    """The changes from this commit to the session's."""
    steps: int = 0
    """So many of the latest steps of `session`, else of the workers of `goal`, else of any worker."""
    session: str | None = None
    goal: str | None = None


class Guards(StoredModel):
    """A session's limits, spin detection and permission policy."""

    resources: Resources = Field(default_factory=Resources)
    spin: SpinDetection = Field(default_factory=SpinDetection)
    summarizer: Summarizer = Field(default_factory=Summarizer)
    onlooker: AgentSpec | None = None
    """The judge that reads the session for spin."""
    timeout: float | None = None
    """Seconds after which the session fails."""
    early: list[Total] = []
    """The totals that stop it at 75%, for a person to confirm."""
    alerted: list[str] | None = None
    """The budget thresholds that the workflow has been signalled. None if it needs no signals."""
    permissions: Permissions = Field(default_factory=Permissions)
    yolo: bool = False
    unattended: bool = False
    may_ask: bool = False
    """Whether the agent's own questions go to a person."""
    vetted: bool = False
    """Whether validators run before a destructive action."""


class SessionRequest(LaneRequest):
    id: str
    """A session that is asked for again carries on where it was, or returns the result that it had."""
    agent: AgentSpec
    prompt: str
    label: str
    role: Role = "worker"
    goal: str | None = None
    attempt: int = 1
    phase: str | None = None
    access: Access = "write"
    result_schema: dict[str, Any] | None = None
    handoff: bool = False
    """Whether the prompt gets the notes of earlier sessions."""
    reports: bool = False
    """Whether the agent is asked for a report, and given the means."""
    screened: str | None = None
    """Set if `commit` was rejected: the commit that the work began at."""
    conversation: str | None = None
    """An earlier session's conversation to carry on."""
    follow_up: str = ""
    """What is new since that conversation, or since `prompt` was written."""
    summary: str = ""
    """Of the sessions that this one takes over from. It becomes `summary.md`."""
    evidence: Evidence | None = None
    visit: Visit | None = None
    """Set for a turn in a machine's state. A conversation that is carried on is then told the whole prompt."""
    grants: list[Approval] = []
    """The decisions on the tool calls and questions that this session was deferred for."""
    decision: str = ""
    """The latest of them, in words for the agent."""
    guards: Guards = Field(default_factory=Guards)


class ShellRequest(LaneRequest):
    id: str
    command: str
    timeout: float


class ShellOutcome(StoredModel):
    result: ShellResult
    start: str
    commit: str


class Submission(StoredModel):
    value: Any


class SessionResult(StoredModel):
    ending: Ending
    start: str
    commit: str
    conversation: str | None = None
    submission: Submission | None = None
    report: AgentReport | None = None
    """Set if the request `reports`."""
    refusal: str | None = None
    """Why the last submit was refused, if none was accepted."""
    unfit: list[str] = []
    """Why `commit` is rejected. Only the next session of the same call may then have it."""
    seconds: float = 0
    digest: str = ""
    """The last steps of a session that a fresh one must take over from."""
    mark: BudgetThreshold | None = None
    """The part of the budget that stopped it."""
    plea: ApprovalRequest | None = None
    """What it was deferred for."""
    snapshot: str | None = None
    """A commit of the files of a session that was deferred."""
    merges: dict[str, str] = {}
    """Commits by `merge_key`: the squash that is likely to be asked for next, which saves an activity."""


class Gate(StoredModel):
    """A validator or a goal's check, ready to run."""

    id: str
    validator: Validator | Protection
    base: str = ""
    """The commit that it compares with: the run's base, or the last one whose changes to this gate were accepted."""
    base_is_merge: bool = False
    """Whether `base` is an update's plain merge of the head and the run's base, which nobody has accepted."""
    prove: bool = False
    """Whether a pass is to come with its evidence, which is always measured against the run's own base."""


class CheckRequest(LaneRequest):
    gates: list[Gate]
    stage: CheckStage
    head: str = ""
    """The last accepted commit."""
    goal: str | None = None
    mock: bool = False
    with_output: bool = False
    """Whether the verdicts carry output even when they pass."""
    reuses_passes: bool = False


class PollRequest(LaneRequest):
    command: str
    timeout: float


class Merged(StoredModel):
    commit: str
    conflicts: list[str] = []
    stacked: dict[str, str] = {}
    """The squashes of the request's `behind`, by `merge_key`."""


class Squash(StoredModel):
    commit: str
    message: str
    start: str | None = None


class MergeRequest(StoredModel):
    origin: Origin
    ours: str
    theirs: str
    message: str
    squash: bool = False
    start: str | None = None
    """For a session's or a command's result: the commit that it began at."""
    resolved: Merged | None = None
    """A resolver's commit, with the paths that had conflicts. If no marker is left, its files become the merge."""
    behind: list[Squash] = []
    """To be stacked on the result, up to the first conflict. That spares each of them an activity."""


class ChangesRequest(StoredModel):
    origin: Origin
    since: str
    commit: str


class Delivery(StoredModel):
    origin: Origin
    commit: str


class QuestionContextRequest(StoredModel):
    origin: Origin
    head: str
    commit: str | None = None


class QuestionContext(StoredModel):
    """What a person who is asked about a commit should know besides."""

    changes: str
    spent: Spent
    tree: str | None = None


class Artifacts(StoredModel):
    origin: Origin
    files: dict[str, str]
    """Base64, by path."""


HOST_LEFT = "HostLeft"
"""The type of an activity's failure when its worker shuts down."""


class Claim(StoredModel):
    """A run's request for a host."""

    origin: Origin
    needs: list[str]
