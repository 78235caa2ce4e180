"""The `MergeQueue` primitive: adopts the work of several goals with one run of the gates."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Self

from temporalio import workflow

from doggedly.core.checks.ratchet import GateDecision
from doggedly.core.goals import parallel
from doggedly.model.task.goals import Goal
from doggedly.workflows.primitives import base_workspace as workspaces
from doggedly.workflows.primitives.checks import review_ahead, review_together
from doggedly.workflows.primitives.workspace import Workspace
from doggedly.workflows.runtime import patches
from doggedly.workflows.runtime.kernel import current
from doggedly.workflows.runtime.tasks import join

_MOST_SIDE_BY_SIDE = 8
"""A larger batch that fails is halved first."""
_MOST_IN_A_MERGE = 16
"""How many goals one activity merges."""


@dataclass(eq=False)
class Offer:
    """One goal's work, with the arguments of `Workspace.adopt`."""

    workspace: Workspace
    goal: str
    message: str
    squash: bool
    check: Callable[[Workspace], Awaitable[bool]]
    finishes: Callable[[Collection[str]], tuple[Sequence[Goal], bool]]
    """From the goals that are ahead of it: those whose checks must pass, and whether this is the last work."""
    arrived: float = 0
    result: "asyncio.Future[bool | None]" = field(default_factory=asyncio.Future)


@dataclass(frozen=True)
class _Stacked:
    offer: Offer
    merged: Workspace
    """Its work, on the head and on all that is ahead of it."""
    goals: Sequence[Goal]
    last: bool


class MergeQueue:
    """Stacks all the work that is ready on the head, and checks the top of the stack.

    If that fails, each commit of the stack is checked, side by side. The goals before the first failure are adopted,
    that one is rejected, and those behind it make up the next batch. The head only ever stops at a checked commit.
    """

    def __init__(self, root: Workspace) -> None:
        self.adopted: set[str] = set()
        self._root = root
        self._waiting: list[Offer] = []
        self._most: int | None = None
        self._at_work = 0
        self._work_seconds = 0.0
        self._task: asyncio.Task[None] | None = None

    @classmethod
    def of(cls, workspace: Workspace) -> Self | None:
        """None where a verdict is about one goal: a judge's, or one on the ignored files in that goal's lane."""
        kernel = current()
        each_goal = (each for each in kernel.task.milestone_validators if each.runs not in ("final", "on_demand"))
        is_per_goal = parallel.judges_ignored_files(kernel.task) or any(each.in_workflow for each in each_goal)
        usable = workspaces.is_root(workspace) and not (kernel.parent or is_per_goal)
        return cls(workspace) if usable and patches.queues_merges() else None

    @contextmanager
    def expecting(self) -> Iterator[None]:
        """Around an agent's work on what will be offered."""
        self._at_work += 1
        began = workflow.time()
        try:
            yield
        finally:
            self._at_work -= 1
            self._work_seconds = workflow.time() - began

    async def adopt(self, offer: Offer) -> bool | None:
        """As `Workspace.adopt`. None, with nothing changed, if the work conflicts with the head."""
        offer.arrived = workflow.time()
        self._waiting.append(offer)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        return await offer.result

    async def close(self) -> None:
        """Call it before the goals are cancelled, so that each whose work was adopted gets to note that."""
        try:
            await join([self._task] if self._task else [], cancel=True)
        finally:
            await asyncio.sleep(0)

    async def _work(self) -> None:
        while self._waiting:
            try:
                await self._gather()
                async with workspaces.adoption_lock(self._root):
                    await self._take_batch()
            except Exception as error:
                for offer in self._waiting:
                    offer.result.set_exception(error)
                self._waiting.clear()

    async def _gather(self) -> None:
        kernel = current()
        while seconds := parallel.patience(
            check=kernel.activities.check_seconds,
            work=self._work_seconds,
            at_work=self._at_work,
            waited=workflow.time() - self._waiting[0].arrived,
            since_last=workflow.time() - self._waiting[-1].arrived,
        ):
            with kernel.quiescence.busy(), suppress(TimeoutError):
                await workflow.wait_condition(lambda: not self._at_work, timeout=max(seconds, 0.01))
        await asyncio.sleep(0)

    async def _take_batch(self) -> None:
        stack = await self._stack()
        self._most = None
        if len(stack) > 1:
            names = ", ".join(each.offer.goal for each in stack)
            current().events.log(f"{names} are checked together.")
            top, goals = stack[-1], [goal for each in stack for goal in each.goals]
            decision = await review_together(top.merged, goals, last=top.last)
            if decision.accepted:
                self._adopt_all(stack)
                return
            if len(stack) > _MOST_SIDE_BY_SIDE:
                self._most = len(stack) // 2
                return
            await self._check_each(stack, decision)
        for each in stack:
            offer = each.offer
            passed = await workspaces.adopt_merged(self._root, offer.workspace, each.merged, offer.check, offer.goal)
            self._settle(offer, passed)
            if not passed:
                return

    async def _stack(self) -> list[_Stacked]:
        """Work that conflicts with the stack, or adds nothing to it, waits until it is first and is judged alone."""
        stack: list[_Stacked] = []
        tried: list[Offer] = []
        while len(stack) != self._most and (offer := next((it for it in self._waiting if it not in tried), None)):
            tried.append(offer)
            under = stack[-1].merged.commit if stack else self._root.commit
            room = min(self._most - len(stack), _MOST_IN_A_MERGE) - 1 if self._most else _MOST_IN_A_MERGE - 1
            behind = [(it.workspace, it.message) for it in self._waiting if it.squash and it not in tried][:room]
            merged = await workspaces.merged_onto(
                under, offer.workspace, offer.message, squash=offer.squash, behind=behind
            )
            if merged is None and not stack:
                self._settle(offer, None)
            elif merged and not (stack and merged.commit == under):
                stack.append(_Stacked(offer, merged, *offer.finishes([each.offer.goal for each in stack])))
                if merged.commit == under:
                    break
        return stack

    async def _check_each(self, stack: Sequence[_Stacked], failed: GateDecision) -> None:
        checks = [review_ahead(each.merged, each.goals, failed, last=each.last) for each in stack]
        await join(tasks := list(map(asyncio.create_task, checks)), cancel=False)
        for task in tasks:
            task.result()

    def _adopt_all(self, stack: Sequence[_Stacked]) -> None:
        """With no await, so that no delivery or checkpoint sees a part of the batch."""
        for each in stack:
            workspaces.adopt_within(self._root, stack[-1].merged, each.merged, each.offer.goal)
            self._settle(each.offer, True)

    def _settle(self, offer: Offer, result: bool | None) -> None:
        if result:
            self.adopted.add(offer.goal)
        self._waiting.remove(offer)
        offer.result.set_result(result)
