"""`@script`, and what it says about a function."""

import inspect
import typing
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Generic, TypedDict, TypeVar, Unpack, overload

from pydantic import BaseModel

from doggedly.core.tasks.faults import nearest
from doggedly.model.agents import AgentSpec
from doggedly.model.errors import InputError
from doggedly.model.task.scripts import MAX_CONCURRENCY

R = TypeVar("R", covariant=True)
T = TypeVar("T")

DEFAULT_CONCURRENCY = 16
DEFAULT_MAX_CALLS = 10_000
AgentLike = str | Mapping[str, Any] | AgentSpec


class Settings(TypedDict, total=False):
    name: str
    """By default the file's."""
    description: str
    """By default the first paragraph of the docstring."""
    when_to_use: str
    phases: Sequence[str]
    """Shown before they begin."""
    output: str
    """A folder for `result.json` and a file for each top-level text field, relative to where the run is started."""
    concurrency: int
    """How many agents and commands run at once."""
    max_calls: int
    """The run fails at the agent call after this many."""
    checks: Sequence[str | Mapping[str, Any]]
    """Commands or validators that the final commit must pass. They make the run verified."""
    agent: AgentLike
    """This and the rest are as in a task file."""
    judge: AgentLike
    resources: Mapping[str, Any]
    workspace: Mapping[str, Any]
    environment: Mapping[str, Any]
    permissions: Mapping[str, Any]
    protected_paths: Sequence[str]
    hitl: Mapping[str, Any]
    runs_on: Sequence[str]
    spin_detection: Mapping[str, Any]
    summarizer: Mapping[str, Any]
    tags: Sequence[str]


@dataclass(frozen=True)
class Script(Generic[R]):
    """What `@script` makes of a function. Pass it to `subrun`, or await a call of it to run it in line."""

    function: Callable[..., Awaitable[R]]
    settings: Settings = field(default_factory=Settings)

    def __call__(self, *args: Any) -> Awaitable[R]:
        return self.function(*args)

    @property
    def description(self) -> str:
        docstring = (inspect.getdoc(self.function) or "").partition("\n\n")[0]
        return self.settings.get("description", " ".join(docstring.split()))

    @property
    def arguments(self) -> type[BaseModel] | None:
        """The model of its one parameter, if it has one."""
        names = list(inspect.signature(self.function).parameters)
        if not names:
            return None
        model = self.hint(names[0])
        if len(names) > 1 or not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise InputError(
                f"{self.where}: a script takes no argument, or one that is annotated with a pydantic model"
            )
        return model

    @property
    def where(self) -> str:
        code = self.function.__code__
        return f"{code.co_filename}:{code.co_firstlineno}"

    def hint(self, name: str) -> Any:
        try:
            return typing.get_type_hints(self.function, include_extras=True).get(name)
        except NameError as error:
            raise InputError(f"{self.where}: in an annotation, {error}. Import it at the top of the file") from None


@overload
def script(function: Callable[..., Awaitable[T]], /) -> Script[T]: ...
@overload
def script(**settings: Unpack[Settings]) -> Callable[[Callable[..., Awaitable[T]]], Script[T]]: ...
def script(function: Any = None, /, **settings: Unpack[Settings]) -> Any:
    """Makes an async function a script that `doggedly run FILE` can run."""
    known = list(Settings.__annotations__)
    for key in settings.keys() - known:
        guess = nearest(key, known)
        raise TypeError(
            f"@script has no setting `{key}`. " + (f"Did you mean `{guess}`?" if guess else f"It has {known}")
        )
    for key, most in (("concurrency", MAX_CONCURRENCY), ("max_calls", 10**9)):
        if type(value := dict(settings).get(key, 1)) is not int or not 1 <= value <= most:
            raise ValueError(f"@script's `{key}` must be a whole number from 1 to {most:,}")
    for key in ("phases", "checks"):
        if not isinstance(dict(settings).get(key, ()), list | tuple):
            raise TypeError(f"@script's `{key}` must be a list")

    def define(function: Callable[..., Awaitable[T]]) -> Script[T]:
        if not inspect.iscoroutinefunction(function):
            raise TypeError("@script goes on an `async def`, and its settings are given by name")
        return Script(function, settings)

    return define if function is None else define(function)


def script_of(module: ModuleType, file: str, function: str | None = None) -> Script[Any]:
    """The script of that name, or else the file's only one, or the one called `main`."""
    own = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, Script) and value.function.__module__ == module.__name__
    }
    name = function or (next(iter(own)) if len(own) == 1 else "main")
    if name in own:
        return own[name]
    if function:
        raise InputError(
            f"{file}: `{function}` is not a script at the top level of this file, so `subrun` cannot find it"
        )
    fix = (
        f"several scripts: {', '.join(own)}. Name one of them `main`"
        if own
        else "no script. Put @script on an async def"
    )
    raise InputError(f"{file}: it has {fix}")
