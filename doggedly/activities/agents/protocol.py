"""The protocols between the runtime and an agent's driver. `doggedly.driver` exports them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from doggedly.activities.agents.common.settings_snapshot import SettingsSnapshot
from doggedly.activities.environments.local import Local
from doggedly.activities.environments.venue import ProcessSpec, Sandbox
from doggedly.core.policy import PathBoundaries
from doggedly.core.sessions.own_tools import REPORT, SUBMIT
from doggedly.host.transcripts import Transcript
from doggedly.model.agents import Access, AgentSpec, Ending, Permission, Role, Step, Usage

CAPABILITIES = {
    "edit": "Edits files in its working copy.",
    "command": "Runs commands, and reports them and their output.",
    "submit": "Hands in a typed result, and repairs one that is refused.",
    "report": "Reports how its work went: done, blocked, or nothing to do.",
    "read_only": "Changes nothing in a session that may only read.",
    "denial": "Asks the policy before a command, and obeys a denial.",
    "deferral": "Stops for a person's permission, and then runs the command once.",
    "steer": "Passes a message to the model while it works.",
    "cancel": "Leaves no process behind when it is stopped.",
    "resume": "Carries on its own conversation after it is killed.",
    "usage": "Reports each token once.",
    "key_refused": "Recognises a refused key (401).",
    "rate_limit": "Recognises a rate limit (429).",
    "server_error": "Recognises a server error (500).",
    "cut_stream": "Does not take half an answer for a whole one.",
}
"""What an agent can declare. `doggedly.testing.conformance` has one case for each."""
CARRY_ON = "You were interrupted. Check where the work stands, and carry on."
"""What to say in a conversation that is carried on with no `follow_up`."""


@dataclass(frozen=True)
class Diagnosis:
    """The state of an agent's program on this machine."""

    installed: bool = True
    version: str | None = None
    login: Literal["found", "missing", "unknown", "not needed"] = "unknown"
    """`found` says that a key or a login is there, and not that the provider accepts it."""
    install: str = ""
    """The command that installs the program."""
    log_in: str = ""
    """What to do if the login is missing."""


@dataclass(frozen=True)
class Session:
    """What an agent is given to do."""

    id: str
    run_id: str
    spec: AgentSpec
    prompt: str
    cwd: Path
    """The working folder: the lane, or a folder in it."""
    env: Mapping[str, str]
    """The whole environment of the agent's processes, with the attempt's tag. Nothing of the worker's is added."""
    scratch: Path
    """A private folder outside the lane, for the driver's own files."""
    handoff_dir: Path
    role: Role = "worker"
    goal: str | None = None
    attempt: int = 1
    access: Access = "write"
    schema: dict[str, Any] | None = None
    """The JSON Schema of the result that the agent must submit, if it must."""
    conversation: str | None = None
    """The agent's own conversation to carry on. If it is gone, the agent starts a new one with `prompt`."""
    follow_up: str = ""
    """What to say in a conversation that is carried on. `prompt` already includes it."""
    state: str | None = None
    """The state of a machine that this is a turn in."""
    usd_left: float | None = None
    """What is left of the budget, for an agent that has a spending cap of its own."""
    venue: Sandbox = field(default_factory=Local)
    """The sandbox in which the agent's processes run."""
    lane: Path | None = None
    """The top of the lane, if that is not `cwd`."""
    start: SettingsSnapshot | None = None
    """The files that configure agents, as they were when the run began. None stands for the lane's, as they are."""
    seconds_left: float | None = None
    """How long the session may last from now."""
    reports: bool = False
    """Whether the agent is to have the means to give a report. `prompt` already asks for one."""
    writable: Sequence[Path] = ()
    """What an agent with a sandbox of its own is to open besides the lane: caches, and what the user has allowed."""

    @property
    def own_tools(self) -> list[str]:
        """The names of Doggedly's own tools that the agent gets."""
        tools = []
        if self.schema is not None:
            tools.append(SUBMIT)
        if self.reports:
            tools.append(REPORT)
        return tools

    @property
    def top(self) -> Path:
        return self.lane or self.cwd

    @property
    def folder(self) -> Path:
        """The working folder, relative to the top of the lane."""
        return self.cwd.relative_to(self.top)

    @property
    def place(self) -> PathBoundaries:
        """The boundaries for matching a call against the rules in the agent's own settings."""
        return PathBoundaries(str(self.top), self.env.get("HOME", "/"), ["/"], os.path.realpath)

    @property
    def settings_files(self) -> SettingsSnapshot:
        return self.start or SettingsSnapshot(self.top, self.top, self.env)

    def launch(self, argv: Sequence[str], env: Mapping[str, str]) -> ProcessSpec:
        """What to start in `cwd`, so that `argv` runs with `env` in the task's environment."""
        return self.venue.launch(argv, self.cwd, env)


class Runtime(Protocol):
    """How an agent reports to the runtime and asks it."""

    def step(self, step: Step) -> None: ...

    def usage(
        self, call: str, usage: Usage, *, model: str | None = None, context_window: int | None = None, settles: int = 0
    ) -> None:
        """Reports one model call, as soon as its figures are final. A repeated `call` id is counted once.

        Dollars that become known later are a report of their own, which `settles` so many calls that had no price.
        """

    def alive(self) -> None:
        """Reports a sign of life that is not a step, such as a streamed token."""

    async def conversation(self, conversation: str) -> None:
        """Stores the id under which this conversation can be resumed. Call it before the first model call."""

    def submit(self, value: Any) -> str | None:
        """Offers the typed result. Returns why it is refused, or None."""

    def report(self, value: Any) -> str | None:
        """Offers the agent's report, which replaces any earlier one. Returns why it is refused, or None."""

    async def permit(self, tool: str, arguments: dict[str, Any], call: str, *, ask: str = "") -> Permission:
        """Decides on a tool call before it runs. On `defer`, end as `deferred`: the session is carried on later.

        `ask` says why the agent's own settings want a person to approve the call, if they do.
        """

    async def ask(
        self,
        question: str,
        choices: list[str],
        call: str,
        *,
        key: str = "agent",
        secret: bool = False,
        descriptions: Mapping[str, str] | None = None,
        multiple: bool = False,
    ) -> str | None:
        """Puts the agent's own question to a person. None means that the call is to be deferred.

        A `secret` answer is the name of a variable in the session's environment, after a `$`. `descriptions` are by
        choice. With `multiple`, the answer may be several choices, separated by commas.
        """

    async def next_steer(self) -> str:
        """Waits for the next message that should reach the running agent."""


class Agent(Protocol):
    """A driver for one agent program, found in the `doggedly.agents` entry points and built with no arguments.

    It may also have the members of `Described`. The registry supplies a default for one that it leaves out.

    To work in containers too, it starts every process through `Session.launch` and has a method
    `needs(spec: AgentSpec) -> Needs`. There the trial in `Needs` takes the place of `preflight`.
    """

    def resolve(self, spec: AgentSpec, folder: Path) -> AgentSpec:
        """Validates the settings, raising `InputError`, and returns them with paths resolved against `folder`."""

    def preflight(self, spec: AgentSpec, env: Mapping[str, str], cwd: Path) -> None:
        """Raises `SetupError` if the agent could not start in this lane. It spends nothing."""

    async def run(self, session: Session, runtime: Runtime) -> Ending:
        """Works until the agent ends its turn.

        The runtime cancels this call to end a session early. Either way it then ends every process with the tag.
        """


class Described(Protocol):
    """The optional members of an agent."""

    capabilities: frozenset[str]
    """The names in `CAPABILITIES` whose conformance case it passes. The default is none."""
    text_only: bool
    """Whether it has no tools at all, and so cannot be a task's working agent. The default is False."""
    explains_refusals: bool
    """Whether it tells its model of `Sandbox.refusals` itself. By default the runtime does so with a steer."""
    report_instruction: str
    """The prompt's sentence on how this agent gives a report. With none, its last words stand for the report."""

    def diagnose(self, env: Mapping[str, str]) -> Diagnosis:
        """Looks at the program and at the login that `env` leads to. It spends nothing and uses no network."""

    def disclose(
        self, spec: AgentSpec, snapshot: SettingsSnapshot, folder: Path, *, container: bool
    ) -> dict[str, list[str]]:
        """Rows for the consent, by title. Those of `Left out` also become notices of the run. None holds a secret.

        `folder` is the working folder, relative to the top. It is quick, and uses no network.
        """

    def login_settings(self, snapshot: SettingsSnapshot) -> str:
        """The user's settings for the login, as text. The sandbox opens the variables, clouds and URLs in it."""

    def transcript(self, session: Session, conversation: str) -> Transcript:
        """Where the agent keeps a conversation, which `clean --forget` deletes."""

    def variables(self, snapshot: SettingsSnapshot, folder: Path) -> dict[str, str]:
        """The variables that the driver takes from its settings files into a container, as if from the user's shell."""
