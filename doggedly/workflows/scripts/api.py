"""The calls that a script makes. They go to an engine: the durable one, or in a unit test a scripted one."""

import random as random_module
import uuid
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import Any, Literal, NoReturn, Protocol, TypedDict, TypeVar, Unpack, overload

from pydantic import BaseModel
from temporalio import workflow

from doggedly.core.bundles.importer import locate
from doggedly.core.tasks.faults import nearest
from doggedly.core.text import clip, headline
from doggedly.model.agents import Access, Effort
from doggedly.model.errors import CommandFailed, DoggedlyError
from doggedly.model.payloads.verdicts import Verdict
from doggedly.model.task.scripts import Budget, Checked, ShellResult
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
    async def check(self, command: str, workspace: Workspace | None, timeout: float) -> Verdict: ...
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
    timeout: float | timedelta | None = None,
    secret: bool = False,
) -> Reply:
    """Asks a person, and waits durably. `key` is its name in `--answers`. With no `choices`, any text is an answer."""
    if isinstance(choices, str) or not all(isinstance(each, str) for each in (text, key, *choices, default or "")):
        raise TypeError("ask() takes text for the question, its key and its default, and a list of texts as choices")
    if default is not None and (secret or (choices and not allow_other and default not in choices)):
        raise ValueError("ask()'s default must be one of its choices, and a secret question has none")
    options = {"key": key, "choices": list(choices), "open_ended": allow_other, "default": default, "secret": secret}
    return await _engine().ask(text, timeout=None if timeout is None else _seconds(timeout), **options)


async def check(command: str, *, workspace: Workspace | None = None, timeout: float | timedelta = 1800) -> Checked:
    """Runs a shell command on the workspace's commit, and throws away what it changes."""
    return Checked(**dict(await _engine().check(command, workspace, _seconds(timeout))))


async def shell(
    command: str, *, workspace: Workspace | None = None, timeout: float | timedelta = 1800, may_fail: bool = False
) -> ShellResult:
    """Runs a command, and if it exits 0 merges what it changes. Else raises `CommandFailed`, unless `may_fail`."""
    result = await _engine().shell(command, workspace, _seconds(timeout))
    if result.exit_code != 0 and not may_fail:
        how = "ran out of time" if result.exit_code is None else f"failed with exit {result.exit_code}"
        raise CommandFailed(f"`{headline(command, 200)}` {how}\n{clip(result.output, 2000)}".strip())
    return result


async def sleep(duration: float | timedelta) -> None:
    """Waits on a durable timer, for seconds or for months."""
    await _engine().sleep(_seconds(duration))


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


def _seconds(duration: float | timedelta) -> float:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else float(duration)
    if not 0 <= seconds <= 3650 * 86_400:
        raise ValueError(f"a duration is from 0 seconds to ten years, not {duration!r}")
    return seconds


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
