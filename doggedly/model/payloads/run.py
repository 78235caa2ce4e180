"""A run's input besides its task, and the state that it saves."""

from typing import Any, Literal

from doggedly.model.base import StoredModel
from doggedly.model.payloads.forks import Inheritance, Joining
from doggedly.model.payloads.notifications import Notification
from doggedly.model.payloads.proof import ProofKind, TestChange
from doggedly.model.payloads.questions import Answer, Question
from doggedly.model.payloads.signals import Message
from doggedly.model.task.goals import Goal, GoalStatus
from doggedly.model.task.limits import Resources, Total
from doggedly.model.views.telemetry import Caller

TASK_QUEUE = "doggedly"
TASK_WORKFLOW = "task"
CHECK_WORKFLOW = "check"
STATUS_ATTRIBUTE = "DoggedlyStatus"
STRATEGY_ATTRIBUTE = "DoggedlyStrategy"

RunStatus = Literal["running", "waiting", "paused", "succeeded", "failed", "stopped"]
EndStatus = Literal["succeeded", "failed", "stopped"]
FollowUpKind = Literal["continue", "update"]


class Origin(StoredModel):
    """Where a run's work comes from and goes to."""

    repo: str
    """The top folder of the user's repository, or the plain folder."""
    is_git: bool
    """False for a plain folder, whose result is a copy and not a branch."""
    hub: str
    """The bare repository that holds the run's commits."""
    base: str
    """The commit that the run starts from."""
    branch: str = ""
    """The full name of the branch that `base` was the tip of, if it was one's."""
    folder: str = ""
    """The working folder, relative to `repo`. Empty for the top."""
    notices: list[str] = []
    """What the user should know about the start, such as uncommitted files that were left out."""
    shared: bool = False
    """The commits are on a cluster's git remote. The paths are those of the machine that pinned the base."""


class Host(StoredModel):
    """An activity worker of a cluster, with the disk that holds its lanes."""

    name: str
    has: list[str] = []
    """Its labels, and its agents beyond those of a plain install."""


class Proof(StoredModel):
    """A commit that has been through the final gates."""

    commit: str
    verified: bool
    """Whether a check that the user wrote was among them."""
    kind: ProofKind = "nothing_broke"
    tests: list[str] = []
    by_exit_code: list[str] = []
    doubts: list[str] = []


class Conclusion(StoredModel):
    """How the end of a run stands, once its strategy is done and its gates have passed."""

    changed: bool = True
    """Whether the head's files differ from the base's."""
    reviewed: bool | None = None
    rounds: int = 0
    """How often the final review has added work."""
    missing: list[str] = []
    caveats: list[str] = []
    accepted: str = ""
    """The commit with which the final review is done."""
    settled_doubts: list[str] = []
    goal: Goal | None = None
    """Work that the review or a person has asked for, and that is not yet done."""


class FollowUp(StoredModel):
    """A request that came after the run's first result."""

    number: int
    """The first request counts as 1."""
    kind: FollowUpKind
    name: str
    """The run's, which it keeps."""
    text: str = ""
    """The prompt, or the name of the new base."""
    feedback: list[str] = []
    """The keys of the comments and failed jobs of a pull request that it answers."""
    conclusion: Conclusion
    """What still holds of the result before."""
    announced: bool = False


class PendingUpdate(StoredModel):
    """A new base whose merge has yet to pass the gates."""

    base: str
    name: str
    branch: str
    originals: str
    """The commit whose tests the merge must pass."""


class RunState(StoredModel):
    """All that a run needs to carry on in a new execution, after continue-as-new or `resume`."""

    origin: Origin | None = None
    hosts: list[Host] = []
    """Where the run's lanes are, on a cluster."""
    head: str = ""
    """The last accepted commit."""
    green: list[str] | None = None
    """The gates that pass on the head. None until the baseline is known."""
    setup_fallbacks: dict[str, int] = {}
    slow_setup: bool = False
    room: int = 1
    """How many planned goals are worked on at once, unless the task says."""
    allow_failing: list[str] = []
    """The gates whose tests that fail on the base a person has allowed to go on failing."""
    overridden: bool = False
    """A person accepted work that failed a check."""
    waived: list[str] = []
    """Goal checks that a person overrode. They are not run again."""
    bases: dict[str, str] = {}
    """By gate, the last commit at which a person overrode it or an agent explained a change to its tests."""
    originals: str = ""
    """The commit whose tests count for all other gates, if that is not the base."""
    follow_up: FollowUp | None = None
    update: PendingUpdate | None = None
    red_at_base: list[str] = []
    test_changes: list[TestChange] = []
    kept_outputs: bool = False
    """Whether accepted work has made a file under `workspace.keep`."""
    proof: Proof | None = None
    conclusion: Conclusion | None = None
    goals: dict[str, tuple[GoalStatus, int]] = {}
    """Each goal's status and attempts, for the `status` query."""
    links: dict[str, tuple[str | None, list[str]]] = {}
    """Each goal's group and dependencies. Kept only for a `goal_graph` validator."""
    inheritance: Inheritance | None = None
    joining: Joining | None = None
    prefix: str = ""
    """Keeps a fork's goals apart from those that it inherited."""
    goal_checks: list[Goal] = []
    """The user's goals in an earlier run's task. The result must still pass their checks."""
    searchable: bool = False
    """Whether the namespace has our search attributes."""
    checkpoints: int = 0
    sessions: int = 0
    resources: Resources | None = None
    """The limits, once a person has raised one."""
    scores: dict[str, list[dict[str, float]]] = {}
    """By open goal, the scores of the failing gates in its latest rejected attempts."""
    paused: bool = False
    alerts: list[str] = []
    """The budget thresholds that have been announced."""
    confirmed: list[str] = []
    """The budget thresholds that a person has let the run pass."""
    failed: dict[str, int] = {}
    """How often the `agent` call of each name has failed. A call that is made again gets fresh sessions."""
    result: Any = None
    asked: int = 0
    decided: dict[str, Answer] = {}
    """Answers that hold when the same call is made again from a checkpoint."""
    open_questions: list[Question] = []
    early_answers: list[Answer] = []
    """Answers to open questions that the strategy has not yet taken."""
    inbox: list[Message] = []
    """Messages that no strategy has taken yet."""
    unsent: list[Notification] = []
    """Notifications that are still being tried."""
    commits: dict[str, str] = {}
    """Where the workspace of each inner strategy stood at its last checkpoint."""
    progress: dict[str, Any] = {}
    """Each strategy's own state at its last checkpoint, by its place in the run."""


class RunOptions(StoredModel):
    """The optional second argument of the workflow: what the command line adds to the task."""

    dirty: bool = False
    """Start from the uncommitted files too."""
    origin: Origin | None = None
    """The base, if the client has pinned it and pushed it to a cluster's hub."""
    unattended: bool = False
    attended: bool = False
    """Someone is at the terminal, so a question with a default waits for them."""
    yolo: bool = False
    """Lifts the permission policy."""
    mock: bool = False
    limits: dict[Total, float] = {}
    """New limits, on `resume`."""
    answers: dict[str, str | list[str]] = {}
    """By question key. An entry is used once; a list gives one answer per visit."""
    saved: RunState | None = None
    """Where to carry on from."""
    caller: Caller | None = None
    """Set by the client, for the run's trace."""
    failure: str | None = None
    """Set by a worker that the run had made stuck. The run ends at once, with this reason."""
    continued: bool = False
    """Set by the workflow itself on continue-as-new."""
