"""The `Workspace` primitive: a line of work, held as a commit id."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from temporalio import workflow

from doggedly.core.checks.verification import with_earlier
from doggedly.model.errors import RunFailed
from doggedly.model.events import WorkAccepted
from doggedly.model.payloads.proof import AgentReport
from doggedly.model.payloads.requests import ChangesRequest, LaneRequest, Merged, MergeRequest
from doggedly.workflows.runtime.kernel import current

if TYPE_CHECKING:
    from doggedly.core.checks.ratchet import GateDecision

_RESOLVER_SESSIONS = 2
"""For one conflict."""
_CONFLICTS = 5
"""For one adoption: others may be adopted while a resolver works."""


class Conflict(RunFailed):
    """Two lines of work changed the same lines, and no resolver could join them."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(f"the merge has conflicts in {', '.join(paths[:10])}")
        self.paths = paths


class Workspace:
    """`Workspace.root()` is the run's own: what it adopts is delivered. `Workspace(commit)` is a fork at any commit."""

    def __init__(self, commit: str) -> None:
        self.commit = commit
        self.lane: str | None = None
        """Where its ignored files are warm."""
        self.ruling: GateDecision | None = None
        """What the gates last said of it."""
        self.report: AgentReport | None = None
        """What the agents that worked in it have said."""
        self._contains: str | None = None
        self._start: str | None = None
        self._reserved: str | None = None
        self._adopting = asyncio.Lock()

    @staticmethod
    def root() -> "Workspace":
        return current().root

    def fork(self, commit: str | None = None) -> "Workspace":
        """A workspace at the same commit, or at another. To reject its work, do not adopt it."""
        fork = Workspace(commit or self.commit)
        fork._contains, fork.lane, fork._reserved = fork.commit, self.lane, self._reserved
        return fork

    def rewind(self, commit: str) -> None:
        """Goes back to a saved commit, which may lack what has been adopted elsewhere since."""
        self.commit, self._contains = commit, None

    @contextmanager
    def reserved(self) -> Iterator["Workspace"]:
        """Keeps one lane for this workspace and its forks, so that a check finds the ignored files of a session."""
        before = self._reserved
        with current().lanes.reserve(self.lane, before) as self.lane:
            self._reserved = self.lane
            try:
                yield self
            finally:
                self._reserved = before

    @contextmanager
    def in_lane(self) -> Iterator[str]:
        """A lane for one activity: the warm one, if it is free."""
        with current().lanes.take(self._reserved or self.lane, self._reserved) as lane:
            yield lane

    async def changed_since(self, commit: str) -> list[str]:
        """The paths that differ. A renamed file counts under both names."""
        if commit == self.commit:
            return []
        kernel = current()
        request = ChangesRequest(origin=kernel.site.origin, since=commit, commit=self.commit)
        return await kernel.call("changes", request, list[str], "list the changes")

    async def adopt(
        self,
        other: "Workspace",
        *,
        check: Callable[["Workspace"], Awaitable[bool]] | None = None,
        message: str = "Merge work",
        squash: bool = False,
        goal: str | None = None,
        about: str = "",
    ) -> bool:
        """Merges `other`, checks the merged commit, and moves to it if `check` agrees. One adoption runs at a time.

        Either way `other` is left at the merged commit, so that a retry sees what the check saw. A conflict goes to a
        resolver, who is told `about` the work, and if that fails raises `Conflict`.
        """
        for _ in range(_CONFLICTS):
            async with self._adopting:
                ours, theirs = self.commit, other.commit
                merged = Merged(commit=theirs)
                if squash or other._contains != ours:
                    merged = await _merge(ours, theirs, message, squash=squash, start=other._start)
                if not merged.conflicts:
                    other.commit, other._contains = merged.commit, ours
                    return await self._advance(other, check, goal)
            other.commit = await _resolved(other, merged, (ours, theirs), message, goal, about)
            other._contains, other._start = ours, None
        raise Conflict(merged.conflicts)

    async def take_in(self, work: "Workspace", start: str, commit: str, message: str) -> None:
        """Adopts what an activity made of `start` in the lane of `work`. After a resume, `start` may be long past."""
        if commit == start and not (self is current().root and current().site.workspace.keep):
            self.lane = work.lane
            return
        made = work.fork(commit)
        made._contains = made._start = start
        await self.adopt(made, message=message)

    async def _advance(
        self, other: "Workspace", check: Callable[["Workspace"], Awaitable[bool]] | None, goal: str | None
    ) -> bool:
        if check and not await check(other):
            return False
        if self is (kernel := current()).root:
            await _keep_outputs(other)
            if not kernel.parent:
                _accept(other, goal)
        else:
            self.report = with_earlier(other.report, self.report)
        self.commit, self.lane, self.ruling = other.commit, other.lane, other.ruling
        return True


async def _merge(
    ours: str,
    theirs: str,
    message: str,
    *,
    squash: bool = False,
    start: str | None = None,
    resolved: Merged | None = None,
) -> Merged:
    kernel = current()
    request = MergeRequest(
        origin=kernel.site.origin,
        ours=ours,
        theirs=theirs,
        message=message,
        squash=squash,
        start=start,
        resolved=resolved,
    )
    return await kernel.call("merge", request, Merged, f"merge: {message}")


async def _resolved(
    other: Workspace, merged: Merged, sides: tuple[str, str], message: str, goal: str | None, about: str
) -> str:
    """A merge of the two sides with no markers in it, nor in its history."""
    work = other.fork(merged.commit)
    for _ in range(_RESOLVER_SESSIONS):
        before = work.commit
        if not await current().resolve(work, merged, sides, about or message, goal) and work.commit == before:
            continue
        merged = await _merge(*sides, message, resolved=Merged(commit=work.commit, conflicts=merged.conflicts))
        if not merged.conflicts:
            other.lane = work.lane
            return merged.commit
    raise Conflict(merged.conflicts)


async def _keep_outputs(work: Workspace) -> None:
    kernel = current()
    if kernel.site.workspace.keep and work.lane:
        with work.in_lane() as lane:
            request = LaneRequest(site=kernel.site, lane=lane, commit=work.commit)
            kept = await kernel.call("keep", request, list[str], "keep the outputs")
            kernel.saved.kept_outputs |= bool(kept)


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
        kernel.saved.bases |= {change.gate: work.commit for change in ruling.test_changes}
        kernel.saved.test_changes += ruling.test_changes
    red = ruling.red if ruling else []
    kernel.emit(
        WorkAccepted(
            at=workflow.now(), commit=work.commit, goal=goal, overridden=overridden, red=red, report=work.report
        )
    )
