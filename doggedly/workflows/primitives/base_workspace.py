"""A workspace's commit and lane, and how one workspace adopts another."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self, TypeVar

from doggedly.core.checks.ratchet import GateDecision
from doggedly.core.checks.verification import merge_key, with_earlier
from doggedly.model.errors import InputError, RunFailed
from doggedly.model.payloads.activities import CHANGES, KEEP, MERGE
from doggedly.model.payloads.proof import AgentReport
from doggedly.model.payloads.requests import ChangesRequest, LaneRequest, Merged, MergeRequest, Squash
from doggedly.model.payloads.verdicts import Verdict
from doggedly.workflows.runtime import patches
from doggedly.workflows.runtime.kernel import current

W = TypeVar("W", bound="BaseWorkspace")

_RESOLVER_SESSIONS = 2
"""For one conflict."""
_MAX_RESOLUTIONS = 5
"""For one adoption: other work may be adopted while a resolver works, and cause a new conflict."""


class Conflict(RunFailed):
    """Two workspaces changed the same lines, and no resolver could merge them."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(f"the merge has conflicts in {', '.join(paths[:10])}")
        self.paths = paths


class BaseWorkspace:
    """All of `Workspace` but its resolver, which is an agent. The modules below `agent` need only this much."""

    def __init__(self, commit: str) -> None:
        self._commit: str | None = commit
        """None in the root workspace, which is always at the run's head."""
        self._lane: str | None = None
        """Where its ignored files are warm."""
        self._reserved_lane: str | None = None
        self._contains: str | None = None
        """A commit that is known to be an ancestor. A workspace at that commit can adopt this one with no merge."""
        self._start: str | None = None
        """For an activity's result, the commit that the activity began at."""
        self._decision: GateDecision | None = None
        self._merges: dict[str, str] = {}
        """Squashes of its commit that have been made already, by `merge_key`."""
        self._foreseen: dict[str, Verdict] = {}
        """Verdicts that were found ahead of its review, by commit and gate."""
        self._adopting = asyncio.Lock()
        self.report: AgentReport | None = None
        """What the agents that worked in it have said."""

    @property
    def commit(self) -> str:
        return current().acceptance.head if self._commit is None else self._commit

    def fork(self, commit: str | None = None) -> Self:
        """A workspace at the same commit, or at another. To reject its work, do not adopt it."""
        fork = type(self)(commit or self.commit)
        fork._contains = fork.commit
        fork._lane = self._lane
        fork._reserved_lane = self._reserved_lane
        return fork

    @contextmanager
    def reserved(self) -> Iterator[Self]:
        """Keeps one lane for this workspace and its forks, so that a check finds the ignored files of a session."""
        before = self._reserved_lane
        with current().lanes.reserve(self._lane, before) as lane:
            self._lane = self._reserved_lane = lane
            try:
                yield self
            finally:
                self._reserved_lane = before

    @contextmanager
    def reverting_on(self, *errors: type[Exception]) -> Iterator[None]:
        """Takes a fork back to its present commit if the block raises one of `errors`."""
        if is_root(self):
            raise InputError("the run's own workspace cannot go back. Work in a fork, and adopt what is to stay")
        before = self._commit
        try:
            yield
        except errors:
            self._commit = before
            raise

    async def changed_since(self, commit: str) -> list[str]:
        """The paths that differ. A renamed file counts under both names."""
        if commit == self.commit:
            return []
        kernel = current()
        request = ChangesRequest(origin=kernel.start.origin, since=commit, commit=self.commit)
        return await kernel.activities.run(CHANGES, request, "list the changes")

    async def adopt(
        self,
        other: Self,
        *,
        check: Callable[[Self], Awaitable[bool]] | None = None,
        message: str = "Merge work",
        squash: bool = False,
        goal: str | None = None,
        about: str = "",
    ) -> bool:
        """Merges `other`, checks the merged commit, and moves to it if `check` agrees. One adoption runs at a time.

        Either way a fork `other` is left at the merged commit, so that a retry sees what the check saw. A conflict
        goes to a resolver, who is told `about` the work, and if that fails raises `Conflict`.
        """
        if is_root(other):  # The head moves only when the root itself adopts.
            other = other.fork()
            other._contains = None
        for resolutions in itertools.count(1):
            async with self._adopting:
                ours, theirs = self.commit, other.commit
                merged = await other._merge_onto(ours, message, squash=squash)
                if not merged.conflicts:
                    other._commit, other._contains = merged.commit, ours
                    return await self._advance(other, check, goal)
            if resolutions > _MAX_RESOLUTIONS:
                break
            other._commit = await other._resolve(merged, (ours, theirs), message, goal, about)
            other._contains, other._start = ours, None
            if resolutions == _MAX_RESOLUTIONS and not patches.merges_after_last_resolution():
                break
        raise Conflict(merged.conflicts)

    async def _merge_onto(self, ours: str, message: str, *, squash: bool, behind: Sequence[Squash] = ()) -> Merged:
        if not squash and self._contains == ours:
            return Merged(commit=self.commit)
        if squash and (known := self._merges.get(merge_key(ours, self.commit, message))):
            return Merged(commit=known)
        return await _merge(ours, self.commit, message, squash=squash, start=self._start, behind=behind)

    async def _advance(self, other: Self, check: Callable[[Self], Awaitable[bool]] | None, goal: str | None) -> bool:
        if check and not await check(other):
            return False
        kernel = current()
        if not is_root(self):
            self._commit = other.commit
            self.report = with_earlier(other.report, self.report)
        else:
            await _keep_outputs(other)
            if kernel.parent:
                kernel.acceptance.move_head(other.commit)
            else:
                kernel.acceptance.accept(other.commit, other._decision, goal, other.report)
        self._lane = other._lane
        self._decision = other._decision
        return True

    async def _resolve(self, merged: Merged, sides: tuple[str, str], message: str, goal: str | None, about: str) -> str:
        """A merge of the two sides with no conflict markers in it, nor in its history."""
        work = self.fork(merged.commit)
        for _ in range(_RESOLVER_SESSIONS):
            before = work.commit
            if not await work._run_resolver(merged, sides, about or message, goal) and work.commit == before:
                continue
            merged = await _merge(*sides, message, resolved=Merged(commit=work.commit, conflicts=merged.conflicts))
            if not merged.conflicts:
                self._lane = work._lane
                return merged.commit
        raise Conflict(merged.conflicts)

    async def _run_resolver(self, merged: Merged, sides: tuple[str, str], about: str, goal: str | None) -> bool:
        """Has an agent work on this workspace's conflict markers. False if the agent failed, or there is none."""
        return False


# The functions below are for the runtime. They are no methods, so that a user's code does not find them.


def is_root(workspace: BaseWorkspace) -> bool:
    return workspace._commit is None


def follow_head(workspace: BaseWorkspace) -> None:
    """Makes a new workspace the root."""
    workspace._commit = None


def restore(workspace: BaseWorkspace, commit: str) -> None:
    """Takes a fork back to a checkpoint's commit, which may lack what has been adopted elsewhere since."""
    if not is_root(workspace):
        workspace._commit = commit
        workspace._contains = None


def lane_of(workspace: BaseWorkspace) -> str | None:
    return workspace._lane


def prefer_lane(workspace: BaseWorkspace, lane: str) -> None:
    workspace._lane = lane


def note_decision(workspace: BaseWorkspace, decision: GateDecision) -> None:
    """What the gates said counts for the run once the root adopts that very commit."""
    workspace._decision = decision


def note_merges(workspace: BaseWorkspace, merges: dict[str, str]) -> None:
    workspace._merges = merges


def foreseen(workspace: BaseWorkspace) -> dict[str, Verdict]:
    return workspace._foreseen


def adoption_lock(workspace: BaseWorkspace) -> asyncio.Lock:
    return workspace._adopting


async def merged_onto(
    ours: str, work: W, message: str, *, squash: bool, behind: Sequence[tuple[W, str]] = ()
) -> W | None:
    """A fork of `work` at its merge with a commit. None if the two conflict.

    `behind` is the work that will be squashed onto that next, each with its message.
    """
    squashes = [Squash(commit=each.commit, message=text, start=each._start) for each, text in behind]
    merged = await work._merge_onto(ours, message, squash=squash, behind=squashes)
    for each, _ in behind if merged.stacked else ():
        note_merges(each, merged.stacked)
    if merged.conflicts:
        return None
    fork = work.fork(merged.commit)
    fork._contains, fork.report = ours, work.report
    return fork


async def adopt_merged(root: W, work: W, merged: W, check: Callable[[W], Awaitable[bool]], goal: str) -> bool:
    """The rest of `adopt`, for the holder of the lock. `merged` is `work` on the head."""
    assert merged._contains == root.commit
    work._commit, work._contains, work._foreseen = merged.commit, merged._contains, merged._foreseen
    return await root._advance(work, check, goal)


def adopt_within(root: BaseWorkspace, batch: BaseWorkspace, part: BaseWorkspace, goal: str) -> None:
    """Accepts one goal's `part` of a batch that has passed the gates."""
    current().acceptance.accept(batch.commit, batch._decision, goal, part.report, part.commit)
    root._lane, root._decision = batch._lane, batch._decision


@contextmanager
def in_lane(workspace: BaseWorkspace) -> Iterator[str]:
    """A lane for one activity: the warm one, if it is free."""
    with current().lanes.take(workspace._reserved_lane or workspace._lane, workspace._reserved_lane) as lane:
        yield lane


async def adopt_result(target: BaseWorkspace, work: BaseWorkspace, start: str, commit: str, message: str) -> None:
    """Adopts what an activity made of `start` in the lane of `work`. After a resume, `start` may be long past."""
    if commit == start and not (is_root(target) and current().task.workspace.keep):
        target._lane = work._lane
        return
    made = work.fork(commit)
    made._contains = made._start = start
    await target.adopt(made, message=message)


async def _merge(
    ours: str,
    theirs: str,
    message: str,
    *,
    squash: bool = False,
    start: str | None = None,
    resolved: Merged | None = None,
    behind: Sequence[Squash] = (),
) -> Merged:
    kernel = current()
    request = MergeRequest(
        origin=kernel.start.origin,
        ours=ours,
        theirs=theirs,
        message=message,
        squash=squash,
        start=start,
        resolved=resolved,
        behind=list(behind),
    )
    return await kernel.activities.run(MERGE, request, f"merge: {message}")


async def _keep_outputs(work: BaseWorkspace) -> None:
    kernel = current()
    if kernel.task.workspace.keep and work._lane:
        with in_lane(work) as lane:
            request = LaneRequest(site=kernel.start.lane_config, lane=lane, commit=work.commit)
            if await kernel.activities.run(KEEP, request, "keep the outputs"):
                kernel.acceptance.note_kept_outputs()
