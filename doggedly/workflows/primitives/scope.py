"""Where in the run the calling code is: in which strategy, phase and parallel branch."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from doggedly.model.agents import AgentSpec
from doggedly.workflows.primitives.base_workspace import BaseWorkspace


@dataclass(frozen=True)
class Scope:
    place: str = ""
    """The path of the running strategy, within those that run it."""
    workspace: BaseWorkspace | None = None
    agent: AgentSpec | None = None
    shown: bool = True
    """Whether the strategy's goals are the run's."""
    timeout: float | None = None
    """For each of its sessions."""
    phase: str | None = None
    branch: str = ""
    """The path of the running `parallel` branch, within those around it."""


_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


def scope() -> Scope:
    return _scope.get() or Scope()


def set_scope(new: Scope) -> None:
    """For the rest of the calling task, and the tasks that it starts."""
    _scope.set(new)


@contextmanager
def entered(inner: Scope) -> Iterator[None]:
    outer = scope()
    set_scope(inner)
    try:
        yield
    finally:
        set_scope(outer)


def place() -> str:
    """Names the strategy that is running, for keys that must be unique in the run."""
    return scope().place
