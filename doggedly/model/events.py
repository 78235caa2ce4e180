"""The record of a run: one tagged union of events."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from doggedly.model.agents import Role, Step, Usage
from doggedly.model.base import StoredModel
from doggedly.model.forges import PullState
from doggedly.model.payloads.forks import Parent
from doggedly.model.payloads.proof import AgentReport, Findings
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.payloads.run import EndStatus, FollowUpKind, Origin
from doggedly.model.payloads.signals import Message, OrderKind
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.goals import GoalStatus
from doggedly.model.task.limits import BudgetThreshold
from doggedly.model.task.spin import Spin
from doggedly.model.views.telemetry import Caller


class BaseEvent(StoredModel):
    at: datetime
    cursor: int = 0
    """The event's place in its run, from 1 and with no gaps. The store sets it."""


class RunStarted(BaseEvent):
    """The first event of a run, and of each `resume` after it had ended."""

    type: Literal["run.started"] = "run.started"
    name: str
    strategy: str = ""
    agent: str = ""
    tags: list[str] = []
    mock: bool = False
    execution: str = ""
    """Temporal's id of the first execution in this chain of continue-as-new."""
    caller: Caller | None = None
    """None from a bare Temporal client."""


class RunPrepared(BaseEvent):
    """The base commit is pinned."""

    type: Literal["run.prepared"] = "run.prepared"
    origin: Origin


class RunForked(BaseEvent):
    """The run starts from another's accepted work. With two parents it is a merge."""

    type: Literal["run.forked"] = "run.forked"
    parents: list[Parent]
    commit: str
    overridden: bool = False


class RunFollowedUp(BaseEvent):
    """More work on the branch of a run that had ended."""

    type: Literal["run.followed_up"] = "run.followed_up"
    kind: FollowUpKind
    text: str
    """The prompt, or the name of the new base."""
    commit: str
    """The tip of the branch, with what people have committed on it."""
    feedback: list[str] = []


class BaseMoved(BaseEvent):
    """The accepted work now stands on another base."""

    type: Literal["base.moved"] = "base.moved"
    base: str
    branch: str


class CommitsSigned(BaseEvent):
    """The accepted commits were written anew, with the same files, to be pushed."""

    type: Literal["commits.signed"] = "commits.signed"
    commit: str


class PullRequestChanged(BaseEvent):
    type: Literal["pull_request.changed"] = "pull_request.changed"
    url: str
    number: int
    state: PullState
    commit: str
    """The last one that the run pushed."""
    verified: bool = False


class PullRequestNoted(BaseEvent):
    """Something was said on the pull request or about it, which is not to be said again."""

    type: Literal["pull_request.noted"] = "pull_request.noted"
    key: str
    text: str = ""
    is_warning: bool = False


class StatusChanged(BaseEvent):
    type: Literal["run.status"] = "run.status"
    status: Literal["running", "waiting", "paused"]
    reason: str | None = None


class RunEnded(BaseEvent):
    type: Literal["run.ended"] = "run.ended"
    status: EndStatus
    reason: str | None = None
    verified: bool = False
    bad_setup: bool = False
    """The input or the set-up was at fault, and no agent ran."""
    result: Any = None
    findings: Findings | None = None


class Notice(BaseEvent):
    """Something that the user should read."""

    type: Literal["notice"] = "notice"
    level: Literal["info", "warning"] = "info"
    text: str


class RunDelayed(BaseEvent):
    """The run has long been waiting out an outage or a usage limit, and goes on doing so."""

    type: Literal["run.delayed"] = "run.delayed"
    text: str


class SandboxChosen(BaseEvent):
    type: Literal["sandbox.chosen"] = "sandbox.chosen"
    text: str
    """What holds, and what does not."""


class ProgressNoted(BaseEvent):
    """A progress note. These events are also the runtime's lines in `progress.md`."""

    type: Literal["progress.noted"] = "progress.noted"
    text: str


class PlannedGoal(StoredModel):
    id: str
    name: str = ""
    description: str = ""
    parent_id: str | None = None
    depends_on: list[str] = []
    check: str | None = None


class GoalsPlanned(BaseEvent):
    """Adds goals, groups before their children. A goal that is already known keeps its status."""

    type: Literal["goals.planned"] = "goals.planned"
    goals: list[PlannedGoal]


class GoalChanged(BaseEvent):
    type: Literal["goal.changed"] = "goal.changed"
    goal: str
    status: GoalStatus
    attempts: int


class SessionStarted(BaseEvent):
    type: Literal["session.started"] = "session.started"
    session: str
    role: Role
    label: str
    goal: str | None = None
    attempt: int = 1
    agent: str
    model: str | None = None
    commit: str
    phase: str | None = None
    prompt: str = ""
    resumed: bool = False
    """The same session carries on, after a crash or a wait. It is not counted again."""


class StepRecorded(BaseEvent):
    type: Literal["step"] = "step"
    session: str
    step: Step


class UsageRecorded(BaseEvent):
    """One model call. These events are the usage ledger."""

    type: Literal["usage"] = "usage"
    session: str
    model: str | None = None
    usage: Usage
    settles: int = 0
    """How many earlier calls, stored with no price, these dollars are for."""
    context_window: int | None = None


class BudgetReached(BaseEvent):
    type: Literal["budget.threshold"] = "budget.threshold"
    mark: BudgetThreshold


class SpinDetected(BaseEvent):
    type: Literal["spin.detected"] = "spin.detected"
    session: str | None = None
    """None for a plateau, which spans sessions."""
    goal: str | None = None
    spin: Spin


class AgentNudged(BaseEvent):
    """A silent agent was asked to go on."""

    type: Literal["session.nudged"] = "session.nudged"
    session: str
    text: str


class SessionEnded(BaseEvent):
    type: Literal["session.ended"] = "session.ended"
    session: str
    outcome: str
    detail: str = ""
    commit: str | None = None
    goal: str | None = None
    attempt: int = 1


CheckStage = Literal["baseline", "attempt", "final", "on_demand"]


class CheckStarted(BaseEvent):
    type: Literal["check.started"] = "check.started"
    gate: str
    stage: CheckStage
    commit: str
    goal: str | None = None


class CheckEnded(BaseEvent):
    type: Literal["check.ended"] = "check.ended"
    stage: CheckStage
    goal: str | None = None
    verdict: Verdict


class AttemptRejected(BaseEvent):
    """A rejected attempt. These events are also the runtime's lines in `failures.jsonl`."""

    type: Literal["attempt.rejected"] = "attempt.rejected"
    goal: str
    attempt: int
    commit: str
    reason: str
    failures: list[Verdict] = []


class Measured(BaseEvent):
    """One value of the number that a strategy tries to improve."""

    type: Literal["measured"] = "measured"
    series: str
    """The strategy's place in the run."""
    metric: str
    value: float | None
    """None if the measurement failed."""
    best: float | None
    """The value of the work that is kept."""
    goal: str
    attempt: int
    """0 for the start."""
    commit: str


class MessageArrived(BaseEvent):
    type: Literal["message"] = "message"
    message: Message
    dropped: bool = False
    """The inbox was full."""


class WorkAccepted(BaseEvent):
    """The run's head moved."""

    type: Literal["work.accepted"] = "work.accepted"
    commit: str
    goal: str | None = None
    overridden: bool = False
    red: list[str] = []
    """The gates that failed on it and did not have to pass."""
    report: AgentReport | None = None
    """What the agent said of this work."""
    own_commit: str | None = None
    """For one of several goals that were adopted at once: its commit, which `commit` contains."""


class QuestionAsked(BaseEvent):
    type: Literal["question.asked"] = "question.asked"
    question: Question


class QuestionAnswered(BaseEvent):
    type: Literal["question.answered"] = "question.answered"
    answer: Answer


class QuestionClosed(BaseEvent):
    """The question will get no answer."""

    type: Literal["question.closed"] = "question.closed"
    question: str
    reason: str


class OrderGiven(BaseEvent):
    """A person's steer, pause, resume, stop or restart. Running sessions follow these events."""

    type: Literal["order"] = "order"
    kind: OrderKind
    text: str = ""
    session: str | None = None
    by: str | None = None


class PermissionDecided(BaseEvent):
    """A tool call that the policy did not simply allow."""

    type: Literal["permission"] = "permission"
    session: str
    call: str
    """In words."""
    allowed: bool
    reason: str


class PhasesPlanned(BaseEvent):
    type: Literal["phases.planned"] = "phases.planned"
    names: list[str]


class PhaseStarted(BaseEvent):
    type: Literal["phase.started"] = "phase.started"
    name: str


class CommandRan(BaseEvent):
    """A script's `shell` call."""

    type: Literal["command"] = "command"
    command: str
    exit_code: int | None
    output: str = ""
    seconds: float = 0


class SetupRan(BaseEvent):
    """A lane was set up."""

    type: Literal["setup.ran"] = "setup.ran"
    commands: list[str]
    seconds: float


class MachineDrawn(BaseEvent):
    """The diagram of a state machine, so that a reader need not run the machine's code."""

    type: Literal["machine.drawn"] = "machine.drawn"
    figure: dict[str, Any]


class StateEntered(BaseEvent):
    type: Literal["state.entered"] = "state.entered"
    state: str
    """With the states that embed it, as in `review.fix`."""
    visit: int
    previous: str | None = None
    by: str
    """The exit that led here, or `start`, `embed` or `timeout`."""


Event = Annotated[
    RunStarted
    | RunPrepared
    | RunForked
    | RunFollowedUp
    | BaseMoved
    | CommitsSigned
    | PullRequestChanged
    | PullRequestNoted
    | StatusChanged
    | RunEnded
    | Notice
    | RunDelayed
    | SandboxChosen
    | ProgressNoted
    | GoalsPlanned
    | GoalChanged
    | SessionStarted
    | StepRecorded
    | UsageRecorded
    | BudgetReached
    | SpinDetected
    | AgentNudged
    | PhasesPlanned
    | PhaseStarted
    | CommandRan
    | SetupRan
    | MachineDrawn
    | StateEntered
    | SessionEnded
    | CheckStarted
    | CheckEnded
    | AttemptRejected
    | Measured
    | MessageArrived
    | WorkAccepted
    | QuestionAsked
    | QuestionAnswered
    | QuestionClosed
    | OrderGiven
    | PermissionDecided,
    Field(discriminator="type"),
]
