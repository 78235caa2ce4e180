"""The calls that a script makes. They go to an engine: the durable one, or in a test a scripted one."""

import random as random_module
import uuid
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextvars import ContextVar
from datetime import datetime
from typing import Any, Literal, NoReturn, Protocol, TypedDict, TypeVar, Unpack, overload

from pydantic import BaseModel
from temporalio import workflow

from doggedly.core.bundles.importer import locate
from doggedly.core.calls import COMMAND_TIMEOUT, Duration, require_success, to_seconds, validate_question
from doggedly.core.tasks.faults import nearest
from doggedly.core.text import headline
from doggedly.model.agents import Access, Effort
from doggedly.model.errors import DoggedlyError
from doggedly.model.task.scripts import Budget, Checked, ShellResult
from doggedly.workflows import primitives
from doggedly.workflows.primitives.questions import Reply
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.scripts.definition import AgentLike, Script

T = TypeVar("T")
Arguments = BaseModel | Mapping[str, Any] | None


class Profile(TypedDict, total=False):
    """Settings that several `agent` calls share."""

    agent: AgentLike
    """By default the script's."""
    model: str
    effort: Effort
    subagent: str
    """The name of one of the agent's sub-agents, whose prompt, tools and model the call takes."""
    instructions: str
    """Put before the prompt."""
    access: Access
    """With `read`, the agent can change nothing."""
    isolation: Literal["worktree"] | None
    """Its edits are kept as a commit, and not merged."""
    timeout: float
    """Seconds of work, after which the call fails."""
    phase: str


class Options(Profile, total=False):
    label: str
    """Names the call in views, and its commit. By default the prompt's first line."""
    workspace: Workspace
    """Gets the edits, in place of the run's own."""
    profile: Profile
    """Defaults for the other options."""


class Restart(BaseException):
    """Unwinds a script that has called `restart`."""

    def __init__(self, arguments: Arguments) -> None:
        self.arguments = arguments


class Engine(Protocol):
    random: random_module.Random

    async def agent(
        self, prompt: str, schema: Any, validate: Callable[[Any], object] | None, options: Options
    ) -> Any: ...
    async def ask(self, text: str, **options: Any) -> Reply: ...
    async def check(self, command: str, workspace: Workspace | None, timeout: float) -> Checked: ...
    async def shell(self, command: str, workspace: Workspace | None, timeout: float) -> ShellResult: ...
    async def sleep(self, seconds: float) -> None: ...
    async def budget(self) -> Budget: ...
    async def subrun(self, target: Script[Any] | str, args: Arguments) -> Any: ...
    def phase(self, name: str) -> None: ...
    def log(self, text: str) -> None: ...
    def now(self) -> datetime: ...


ENGINE: ContextVar[Engine] = ContextVar("engine")


def _engine() -> Engine:
    if (engine := ENGINE.get(None)) is None:
        raise DoggedlyError("this call works only inside a running script. Start it with `doggedly run FILE`")
    return engine


def _in_a_strategy() -> bool:
    return ENGINE.get(None) is None and workflow.in_workflow()


def profile(**settings: Unpack[Profile]) -> Profile:
    """Settings to pass to `agent` as `profile=`. A call's own options replace them key by key."""
    _check_options(settings, Profile)
    return settings


@overload
async def agent(prompt: str, **options: Unpack[Options]) -> str: ...
@overload
async def agent(
    prompt: str, *, schema: type[T], validate: Callable[[T], object] | None = None, **options: Unpack[Options]
) -> T: ...
async def agent(
    prompt: str, *, schema: Any = None, validate: Callable[[Any], object] | None = None, **options: Unpack[Options]
) -> Any:
    """Has an agent work on the prompt, and merges its edits. Returns its final text, or an instance of `schema`.

    A result that misses the schema, or for which `validate` raises `ValueError`, goes back to the agent. If it still
    does after three turns, or the agent fails, this raises `AgentFailed`.
    """
    if not isinstance(prompt, str) or not prompt.strip():
        raise TypeError(f"agent() takes the prompt as text, not {headline(repr(prompt))}")
    if validate and schema is None:
        raise TypeError("agent()'s `validate` needs a `schema`")
    merged: Any = {**options.pop("profile", {}), **options}
    _check_options(merged, Options)
    merged.setdefault("label", headline(prompt))
    prompt = "\n\n".join(filter(None, [merged.pop("instructions", None), prompt]))
    return await _engine().agent(prompt, schema, validate, merged)


async def ask(
    text: str,
    *,
    key: str = "",
    choices: Sequence[str] = (),
    allow_other: bool = False,
    default: str | None = None,
    timeout: Duration | None = None,
    secret: bool = False,
) -> Reply:
    """Asks a person, and waits durably. `key` is its name in `--answers`. With no `choices`, any text is an answer."""
    validate_question(text, key, choices, default, allow_other=allow_other, secret=secret)
    options: dict[str, Any] = {"key": key, "choices": list(choices), "allow_other": allow_other, "default": default}
    options |= {"secret": secret, "timeout": None if timeout is None else to_seconds(timeout)}
    return await (primitives.ask if _in_a_strategy() else _engine().ask)(text, **options)


async def check(command: str, *, workspace: Workspace | None = None, timeout: Duration = COMMAND_TIMEOUT) -> Checked:
    """Runs a command on the workspace's commit, and throws away what it changes. The result is true if it passed."""
    if _in_a_strategy():
        return await primitives.check(command, workspace=workspace, timeout=timeout)
    return await _engine().check(command, workspace, to_seconds(timeout))


async def shell(
    command: str, *, workspace: Workspace | None = None, timeout: Duration = COMMAND_TIMEOUT, may_fail: bool = False
) -> ShellResult:
    """Runs a command, and if it exits 0 merges what it changes. Else raises `CommandFailed`, unless `may_fail`."""
    if _in_a_strategy():
        return await primitives.shell(command, workspace=workspace, timeout=timeout, may_fail=may_fail)
    result = await _engine().shell(command, workspace, to_seconds(timeout))
    if not may_fail:
        require_success(command, result)
    return result


async def sleep(duration: Duration) -> None:
    """Waits on a durable timer, for seconds or for months."""
    await _engine().sleep(to_seconds(duration))


async def budget() -> Budget:
    return await _engine().budget()


@overload
def subrun(target: Script[T], args: Arguments = None) -> Coroutine[Any, Any, T]: ...
@overload
def subrun(target: str, args: Arguments = None) -> Coroutine[Any, Any, Any]: ...
def subrun(target: Script[Any] | str, args: Arguments = None) -> Coroutine[Any, Any, Any]:
    """Runs another script, given as such or by its file, with a history of its own and under the same budget."""
    if isinstance(target, str):  # Now, while the calling file is on the stack.
        target = locate(target if target.endswith(".py") else f"{target}/main.py")[1]
    return _engine().subrun(target, args)


def restart(args: Arguments = None) -> NoReturn:
    """Starts this script again from the top with an empty history, and by default the same arguments."""
    raise Restart(args)


def phase(name: str) -> None:
    """Names the stage that the calls from here on belong to."""
    _engine().phase(str(name))


def log(text: object) -> None:
    """Adds a line to the run's progress and events."""
    _engine().log(str(text))


def now() -> datetime:
    """The time in UTC, which is the same when the script is replayed."""
    return engine.now() if (engine := ENGINE.get(None)) else workflow.now()


def random() -> random_module.Random:
    """A generator that gives the same numbers when the script is replayed or resumed."""
    return engine.random if (engine := ENGINE.get(None)) else workflow.random()


def uuid4() -> uuid.UUID:
    return uuid.UUID(int=random().getrandbits(128), version=4)


def _check_options(given: Mapping[str, Any], kind: type) -> None:
    known = list(kind.__annotations__)
    for key in given.keys() - known:
        guess = nearest(key, [*known, "schema"])
        raise TypeError(
            f"there is no option `{key}`. " + (f"Did you mean `{guess}`?" if guess else f"Choose from {known}")
        )
    if given.get("isolation") not in (None, "worktree"):
        raise ValueError('`isolation` is "worktree" or None')
    if given.get("isolation") and "workspace" in given:
        raise ValueError("`isolation` keeps the edits out of every workspace, so leave out one of it and `workspace`")
