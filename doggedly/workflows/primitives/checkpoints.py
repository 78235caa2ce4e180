"""The primitives that save a strategy's progress and bring it back: `checkpoint` and `restored`."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel

from doggedly.model.agents import AgentSpec
from doggedly.model.errors import AgentFailed
from doggedly.workflows.primitives.base_workspace import BaseWorkspace, is_root, restore
from doggedly.workflows.primitives.scope import entered, place, scope
from doggedly.workflows.runtime.kernel import current

S = TypeVar("S", bound=BaseModel)


async def checkpoint(state: BaseModel, *, afresh: bool = False, store: bool = True, failing: bool = False) -> None:
    """Saves a strategy's progress. It may never return: the strategy is then called again with this state.

    Whatever was under way in other branches is begun again from the saved state, so give their `agent` calls a `key`.
    With `afresh` it never returns, and the workflow continues as new.
    Without `store` nothing is written: the state survives a crash and continue-as-new, but maybe not a `resume`.
    With `failing` it always returns, for a strategy that raises next: a new history would lose that error.
    """
    kernel, workspace = current(), scope().workspace
    commit = workspace.commit if workspace and not is_root(workspace) else None
    kernel.checkpoints.save(place(), state.model_dump(mode="json", exclude_defaults=True), commit)
    if store:
        kernel.events.save_state()
    if afresh:
        kernel.quiescence.request_new_history()
    if kernel.quiescence.history_is_long and not failing:
        await asyncio.Future()  # Parks this branch until continue-as-new.


@contextmanager
def restored(
    name: str,
    kind: type[S],
    workspace: BaseWorkspace | None = None,
    agent: AgentSpec | None = None,
    *,
    shown: bool = True,
) -> Iterator[S]:
    """Enters the inner place `name`, and gives the state that was last checkpointed there, or a new one.

    A fork that is given as `workspace` is saved by each checkpoint in the block, and goes back with the state.
    """
    checkpoints, inner = current().checkpoints, f"{place()}/{name}"
    with entered(replace(scope(), place=inner, workspace=workspace, agent=agent, shown=shown)):
        if workspace and (commit := checkpoints.commit_at(inner)) is not None:
            restore(workspace, commit)
        yield kind.model_validate(checkpoints.progress_at(inner))


@contextmanager
def inner_step(name: str, timeout: float | None) -> Iterator[None]:
    """Drops the checkpoints under `name` once the step has ended, so that a run of many steps does not grow."""
    kernel, inner = current(), f"{place()}/{name}"

    def forget() -> None:
        kernel.checkpoints.forget(inner)
        kernel.goals.forget_scores(inner)

    with entered(replace(scope(), timeout=timeout or scope().timeout)):
        try:
            yield
        except AgentFailed:
            forget()
            raise
    forget()
