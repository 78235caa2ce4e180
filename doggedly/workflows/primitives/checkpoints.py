"""The primitives that shape a run's course: `checkpoint`, `sleep`, `log` and `Branches`."""

import asyncio
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from types import TracebackType
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel
from temporalio import workflow

from doggedly.model.agents import AgentSpec
from doggedly.model.errors import AgentFailed
from doggedly.model.events import Notice, PhasesPlanned
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.runtime.kernel import current, join

S = TypeVar("S", bound=BaseModel)


@dataclass(frozen=True)
class Scope:
    """Where in the run the code is: in which strategy, within which others."""

    name: str = ""
    workspace: Workspace | None = None
    agent: AgentSpec | None = None
    shown: bool = True
    """Whether its goals are the run's."""
    timeout: float | None = None
    """For each of its sessions."""


_place: ContextVar[Scope | None] = ContextVar("place", default=None)


def scope() -> Scope:
    return _place.get() or Scope()


@contextmanager
def entered(inner: Scope) -> Iterator[None]:
    outer = scope()
    _place.set(inner)
    try:
        yield
    finally:
        _place.set(outer)


@contextmanager
def restored(
    name: str, kind: type[S], workspace: Workspace | None = None, agent: AgentSpec | None = None, *, shown: bool = True
) -> Iterator[S]:
    """The state that was last checkpointed at this place in the run, or a new one. `workspace` goes back with it."""
    saved, name = current().saved, f"{place()}/{name}"
    with entered(replace(scope(), name=name, workspace=workspace, agent=agent, shown=shown)):
        if workspace and name in saved.commits:
            workspace.rewind(saved.commits[name])
        yield kind.model_validate(saved.progress.get(name, {}))


@contextmanager
def forget(name: str, timeout: float | None) -> Iterator[None]:
    """Drops the state of an inner step once it has ended, so that a run of many steps does not grow."""
    saved, name = current().saved, f"{place()}/{name}"

    def drop() -> None:
        for kept in (saved.progress, saved.commits, saved.scores):
            for key in [key for key in kept if f"{key}/".startswith(f"{name}/")]:
                del kept[key]

    with entered(replace(scope(), timeout=timeout or scope().timeout)):
        try:
            yield
        except AgentFailed:
            drop()
            raise
    drop()


def place() -> str:
    """Names the strategy that is running, for keys that must be unique in the run."""
    return scope().name


async def checkpoint(state: BaseModel, *, afresh: bool = False, store: bool = True) -> None:
    """Saves a strategy's progress. It may never return: the strategy is then called again with this state.

    Whatever was under way in other branches is begun again from the saved state, so give their `agent` calls a `key`.
    With `afresh` it never returns, and the run's history begins anew.
    Without `store` nothing is written: the state survives a crash and continue-as-new, but maybe not a `resume`.
    """
    kernel = current()
    if (workspace := scope().workspace) and workspace is not kernel.root:
        kernel.saved.commits[place()] = workspace.commit
    kernel.saved.progress[place()] = state.model_dump(mode="json", exclude_defaults=True)
    kernel.saved.checkpoints += 1
    if store:
        kernel.recorder.save(kernel.saved)
    kernel.wants_new_history |= afresh
    if kernel.history_is_long:
        await asyncio.Future()


async def sleep(seconds: float, *, reason: str | None = None) -> None:
    """Waits on a durable timer. `reason` is shown as the run's."""
    kernel = current()
    kernel.delays += [reason] if reason else []
    try:
        with kernel.busy():
            await workflow.sleep(seconds, summary=reason)
    finally:
        if reason:
            kernel.delays.remove(reason)


def show_phases(names: Sequence[str]) -> None:
    """Says which phases are to come."""
    if names:
        current().emit(PhasesPlanned(at=workflow.now(), names=[str(name)[:100] for name in names[:100]]))


def log(text: str, *, level: Literal["info", "warning"] = "info") -> None:
    """Adds a line to the run's events."""
    current().emit(Notice(at=workflow.now(), level=level, text=text))


class Branches:
    """Named pieces of work that run side by side. Leaving the block cancels the rest and waits until they are gone."""

    def __init__(self) -> None:
        self.running: dict[str, asyncio.Task[None]] = {}

    def start(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        self.running[name] = asyncio.create_task(work)

    async def next(self) -> None:
        """Waits until a branch ends, and raises its error if it has one."""
        done, _ = await workflow.wait(list(self.running.values()), return_when=asyncio.FIRST_COMPLETED)
        for name, task in list(self.running.items()):
            if task in done:
                self.running.pop(name).result()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await join(list(self.running.values()), cancel=True)
