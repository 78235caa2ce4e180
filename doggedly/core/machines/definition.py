"""The classes that an author writes a state machine with. Running, verifying and drawing all read them.

Guards, effects and reducers are given as many of their arguments as they have parameters.
"""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from types import ModuleType
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel

from doggedly.model.agents import Access, AgentSpec, Effort
from doggedly.model.errors import InputError

Text: TypeAlias = str | Callable[[Any], str]
"""Text, or a function of the data that gives it."""


class Refuse(Exception):
    """Raised by a guard, an effect or a reducer to turn a submit down. The agent is told why."""


def _caller() -> str:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") == __name__:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""


@dataclass(frozen=True, eq=False)
class Part:
    where: str = field(default_factory=_caller, init=False, repr=False)
    """The file and line at which it was written."""


@dataclass(frozen=True, eq=False)
class Route(Part):
    """One branch of an exit. The first whose guard holds is taken, so the last has none."""

    to: str
    _: KW_ONLY
    when: Callable[..., bool] | None = None
    """`when(data, submitted, result)`. It sees a copy of the data, from before any reducer."""
    reduce: Callable[..., Any] | None = None
    """Runs after the exit's own reducer."""


@dataclass(frozen=True, eq=False)
class Submit(Part):
    """A way out of a state. It has either a target `to`, or `routes`."""

    payload: type[Any] | None = None
    """The type of what must be handed in, usually a pydantic model."""
    _: KW_ONLY
    to: str | None = None
    routes: Sequence[Route] = ()
    description: str = ""
    """Tells the agent when to take it."""
    check: Text | None = None
    """A command that the runtime runs on the agent's files. Unless it passes, the exit is not taken."""
    check_timeout: float = 1800
    otherwise: str | None = None
    """Where to go when the check fails. Without it the submit is refused."""
    effect: Callable[..., Awaitable[Any]] | None = None
    """`async effect(data, submitted)` runs after the check, and may make a script's calls. It returns `result`."""
    reduce: Callable[..., Any] | None = None
    """`reduce(data, submitted, result)` changes the data in place, or returns new data."""

    @property
    def targets(self) -> list[str]:
        return [name for name in (self.to, *(route.to for route in self.routes), self.otherwise) if name is not None]


@dataclass(frozen=True)
class ToolCall:
    """What a hook is asked about."""

    tool: str
    arguments: dict[str, Any]
    output: str = ""
    """After the call."""
    failed: bool = False


@dataclass(frozen=True)
class Allow:
    """From a `permission` hook: no person is asked."""


@dataclass(frozen=True)
class Deny:
    reason: str


@dataclass(frozen=True)
class Ask:
    """A person decides."""

    reason: str


@dataclass(frozen=True, eq=False)
class Hooks(Part):
    """Plain functions of a copy of the data. One that raises, or returns anything else, allows nothing."""

    _: KW_ONLY
    tools: str = ".*"
    """A regular expression for the whole name of the tools that the first three are called for."""
    before_tool: Callable[[Any, ToolCall], Allow | Deny | Ask | None] | None = None
    """It can only be stricter than the policy."""
    after_tool: Callable[[Any, ToolCall], str | None] | None = None
    """Returns something to tell the agent."""
    permission: Callable[[Any, ToolCall], Allow | Deny | Ask | None] | None = None
    """Called where the policy would ask a person."""
    owner_message: Callable[[Any, str], str | Deny | None] | None = None
    """Returns something to add to a person's answer, or keeps it from the agent."""


@dataclass(frozen=True, eq=False)
class Visited(Part):
    """What every state but a final one takes."""

    _: KW_ONLY
    entry: Callable[[Any], Awaitable[Any]] | None = None
    """`async entry(data)` runs once for each visit. It may make a script's calls and change the data."""
    max_visits: int | None = None
    exhausted: str | None = None
    """Where to go in place of the visit after `max_visits`. Without it the run fails."""


@dataclass(frozen=True, eq=False)
class Timed(Visited):
    _: KW_ONLY
    timeout: float | None = None
    """Seconds for each visit: of the agent's work, or of waiting."""
    timed_out: str | None = None
    """Where to go then."""


@dataclass(frozen=True, eq=False)
class State(Timed):
    """An agent works until it submits one of the exits."""

    prompt: Text
    _: KW_ONLY
    on: Mapping[str, Submit]
    access: Access = "write"
    open: bool = False
    """When a turn ends without a submit, the owner answers, for as many turns as it takes."""
    agent: str | Mapping[str, Any] | AgentSpec | None = None
    """For this state alone. Each agent has a conversation of its own."""
    model: str | None = None
    effort: Effort | None = None
    """This and `model` hold for that agent until another state sets them, also across `clear`."""
    clear: bool = False
    """Each visit begins a new conversation."""
    folder: Text | None = None
    """With `clear`: where in the workspace the new conversation works."""
    skills: Sequence[str] = ()
    """Each is the text of a SKILL.md, as `asset` gives it, or the name of a skill that the agent has."""
    hooks: Hooks | None = None


@dataclass(frozen=True, eq=False)
class Choice(Timed):
    """A person picks an option. The question's key is the state's name."""

    question: Text
    options: Mapping[str, str]
    """Each option's target."""
    _: KW_ONLY
    default: str | None = None
    reduce: Callable[..., Any] | None = None
    """`reduce(data, reply)`. The reply is the option, and its `text` is what the person added."""


@dataclass(frozen=True, eq=False)
class Input(Timed):
    """A person answers in their own words, which are what `then` is given as submitted."""

    question: Text
    then: Submit
    _: KW_ONLY
    default: str | None = None
    secret: bool = False


@dataclass(frozen=True, eq=False)
class Action(Visited):
    """No agent and no person: `then` is taken at once, with its check, effect and routes."""

    then: Submit


@dataclass(frozen=True, eq=False)
class Wait(Timed):
    """Waits for a message from outside, whose name is an exit's. Its text is the payload, as JSON or as it is."""

    on: Mapping[str, Submit]


@dataclass(frozen=True, eq=False)
class Embed(Visited):
    """Runs another machine, with data of its own. Each of its finals is an exit, and is given that final's output."""

    machine: "Machine"
    _: KW_ONLY
    on: Mapping[str, Submit | str]
    inputs: Callable[[Any], Any] | None = None
    """Makes that machine's inputs from this one's data."""


@dataclass(frozen=True, eq=False)
class Final(Part):
    outcome: Literal["success", "failure"] = "success"
    _: KW_ONLY
    output: Callable[[Any], Any] | None = None
    """Makes the run's result from the data."""
    artifacts: Mapping[str, Callable[[Any], str | bytes]] = field(default_factory=dict)
    """Files to hand over, by name."""


Node: TypeAlias = State | Choice | Input | Action | Wait | Embed | Final


class NoData(BaseModel):
    pass


@dataclass(frozen=True, eq=False)
class Machine(Part):
    _: KW_ONLY
    initial: str
    states: Mapping[str, Node]
    name: str = ""
    description: str = ""
    """What the process is for. Agents are told."""
    data: type[BaseModel] = NoData
    inputs: type[BaseModel] | None = None
    """Its fields become flags, and go into the data's fields of the same names."""
    start: Callable[[Any], Any] | None = None
    """Makes the first data from the inputs, in place of that."""
    must_pass: Sequence[str] = ()
    """States that every path to success goes through. `verify` proves it."""
    agent: str | Mapping[str, Any] | AgentSpec | None = None
    """This and the rest are as for a script."""
    checks: Sequence[str | Mapping[str, Any]] = ()
    judge: str | Mapping[str, Any] | AgentSpec | None = None
    resources: Mapping[str, Any] | None = None
    workspace: Mapping[str, Any] | None = None
    environment: Mapping[str, Any] | None = None
    permissions: Mapping[str, Any] | None = None
    protected_paths: Sequence[str] = ()
    hitl: Mapping[str, Any] | None = None
    runs_on: Sequence[str] = ()
    spin_detection: Mapping[str, Any] | None = None
    summarizer: Mapping[str, Any] | None = None
    tags: Sequence[str] = ()


def exits_of(node: Node) -> Mapping[str, Submit]:
    """Every kind of state's ways out, in one form. A timeout and `exhausted` are not among them."""
    match node:
        case State() | Wait():
            return node.on
        case Embed():
            return {name: Submit(to=way) if isinstance(way, str) else way for name, way in node.on.items()}
        case Choice():
            return {option: Submit(to=to, reduce=node.reduce) for option, to in node.options.items()}
        case Input() | Action():
            return {"then": node.then}
    return {}


def targets_of(node: Node) -> list[str]:
    """Every state that can follow, whatever the guards say."""
    others = (getattr(node, name, None) for name in ("timed_out", "exhausted"))
    return [*(name for way in exits_of(node).values() for name in way.targets), *filter(None, others)]


def defines_machine(module: ModuleType) -> bool:
    return any(isinstance(value, Machine) for value in vars(module).values())


def machine_of(module: ModuleType, file: str) -> Machine:
    """The one called `machine`, or else the only one."""
    found = {name: value for name, value in vars(module).items() if isinstance(value, Machine)}
    if "machine" in found or len(found) == 1:
        return found.get("machine") or next(iter(found.values()))
    problem = f"several machines: {', '.join(found)}" if found else "no machine"
    raise InputError(f"{file}: it has {problem}. Name the one to run `machine`")
