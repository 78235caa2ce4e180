"""The `Workspace` primitive: a line of work, held as a commit id."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from temporalio import workflow

from doggedly.model.errors import RunFailed
from doggedly.model.events import WorkAccepted
from doggedly.model.requests import LaneRequest, Merged, MergeRequest
from doggedly.workflows.kernel import current

if TYPE_CHECKING:
    from doggedly.rules.ratchet import Ruling


class Conflict(RunFailed):
    """Two lines of work changed the same lines."""

    def __init__(self, merged: Merged) -> None:
        super().__init__(f"the merge has conflicts in {', '.join(merged.conflicts[:10])}")
        self.commit, self.paths = merged.commit, merged.conflicts


class Workspace:
    """`Workspace.root()` is the run's own: what it adopts is delivered. `Workspace(commit)` is a fork at any commit."""

    def __init__(self, commit: str) -> None:
        self.commit = commit
        self.lane: str | None = None
        """Where its ignored files are warm."""
        self.ruling: Ruling | None = None
        """What the gates last said of it."""
        self._contains: str | None = None
        self._adopting = asyncio.Lock()

    @staticmethod
    def root() -> "Workspace":
        return current().root

    def fork(self) -> "Workspace":
        """A workspace at the same commit. To reject its work, do not adopt it."""
        fork = Workspace(self.commit)
        fork._contains, fork.lane = self.commit, self.lane
        return fork

    async def adopt(
        self,
        other: "Workspace",
        *,
        check: Callable[["Workspace"], Awaitable[bool]] | None = None,
        message: str = "Merge work",
        squash: bool = False,
        goal: str | None = None,
    ) -> bool:
        """Merges `other`, checks the merged commit, and moves to it if `check` agrees. One adoption runs at a time.

        Either way `other` is left at the merged commit, so that a retry sees what the check saw.
        """
        async with self._adopting:
            if squash or other._contains != self.commit:
                await self._merge_into(other, message, squash)
            if check and not await check(other):
                return False
            if self is current().root:
                await _keep_outputs(other)
                _accept(other, goal)
            self.commit, self.lane, self.ruling = other.commit, other.lane, other.ruling
            return True

    async def _merge_into(self, other: "Workspace", message: str, squash: bool) -> None:
        kernel = current()
        request = MergeRequest(
            origin=kernel.site.origin, ours=self.commit, theirs=other.commit, message=message, squash=squash
        )
        merged = await kernel.call("merge", request, Merged, f"merge: {message}")
        if merged.conflicts:
            raise Conflict(merged)
        other.commit, other._contains = merged.commit, self.commit


async def _keep_outputs(work: Workspace) -> None:
    kernel = current()
    if kernel.site.workspace.keep and work.lane:
        with kernel.lane(work.lane) as lane:
            request = LaneRequest(site=kernel.site, lane=lane, commit=work.commit)
            await kernel.call("keep", request, list[str], "keep the outputs")


def _accept(work: Workspace, goal: str | None) -> None:
    kernel = current()
    ruling = work.ruling if work.ruling and work.ruling.commit == work.commit else None
    overridden = ruling is not None and ruling.waived is not None
    kernel.saved.head = work.commit
    if ruling:
        kernel.saved.green = ruling.green
        kernel.saved.waived += ruling.waived or []
        kernel.saved.bases |= dict.fromkeys(ruling.waived or (), work.commit)
        kernel.saved.overridden |= overridden
    red = ruling.red if ruling else []
    kernel.emit(WorkAccepted(at=workflow.now(), commit=work.commit, goal=goal, overridden=overridden, red=red))
