"""A machine's execution: its saved progress, and its transitions."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel
from temporalio import workflow

from doggedly.core.bundles.callbacks import call_with
from doggedly.core.machines import prompts, step
from doggedly.core.machines.definition import Final, Machine, Node, Refuse, Timed, exits_of
from doggedly.model.errors import RunFailed
from doggedly.model.events import StateEntered
from doggedly.model.payloads.machines import Position
from doggedly.model.payloads.signals import Message
from doggedly.model.task.scripts import ScriptConfig
from doggedly.workflows.primitives import Job, Workspace, check, checkpoint, emit, place
from doggedly.workflows.scripts.invoke import call_effect


class Thread(BaseModel):
    """One agent's conversation, and the settings that stick to it."""

    conversation: str | None = None
    folder: str = ""
    model: str | None = None
    effort: str | None = None


class StateVisit(BaseModel):
    """One visit to a state."""

    since: datetime | None = None
    """None until its entry action has run."""
    turns: int = 0
    misses: int = 0
    """Turns in a row that ended without a valid submit."""
    seconds: float = 0
    news: str = ""
    """For the agent's next turn."""
    said: str | None = None
    """What the agent has said to the owner of an open state, who has yet to answer."""
    message: Message | None = None
    """Taken from the inbox, and not yet acted on."""


class MachineProgress(BaseModel):
    position: Position | None = None
    steps: int = 0
    stay: StateVisit = StateVisit()
    threads: dict[str, Thread] = {}
    unproven: bool = False
    """The last check failed, so the work stays off the branch."""


class MachineExecution:
    def __init__(self, machine: Machine, state: MachineProgress, job: Job[ScriptConfig], work: Workspace) -> None:
        self.machine = machine
        self.state = state
        self.job = job
        self.work = work

    @property
    def position(self) -> Position:
        assert self.state.position
        return self.state.position

    @property
    def node(self) -> Node:
        return step.node_at(self.machine, self.position)

    def data(self) -> BaseModel:
        return step.data_at(self.machine, self.position)

    def seconds_left(self, timeout: float | None) -> float | None:
        since = self.state.stay.since or workflow.now()
        return (
            None if timeout is None else max(0, (since + timedelta(seconds=timeout) - workflow.now()).total_seconds())
        )

    async def take(self, exit: str, submitted: Any, at: Position | None = None) -> None:
        """Runs the exit's check and effect, and moves on. Raises `Refuse`, and then nothing has changed."""
        at = at or self.position
        way, result = exits_of(step.node_at(self.machine, at))[exit], None
        if way.check is not None:
            command = step.rendered(way.check, step.data_at(self.machine, at))
            verdict = await check(command, workspace=self.work, timeout=way.check_timeout)
            self.state.unproven = not verdict.passed
            if not verdict.passed and way.otherwise is None:
                raise Refuse(prompts.failed_check(verdict))
            if not verdict.passed:
                news = f"You are here because {prompts.failed_check(verdict)}"
                await self.move(step.step(self.machine, at, step.CheckFailed(exit)), f"{exit}: its check failed", news)
                return
        with self.work.reverting_on(Refuse):
            if effect := way.effect:
                result = await self.call("effect", lambda: call_with(effect, step.data_at(self.machine, at), submitted))
            onward = step.step(self.machine, at, step.Taken(exit, submitted, result))
        await self.move(onward, exit)

    async def time_out(self, node: Timed) -> None:
        if node.timed_out is None:
            raise RunFailed(f"{node.where}: the state `{self.position.path}` ran out of time, and has no `timed_out`")
        await self.move(step.step(self.machine, self.position, step.TimedOut()), "timeout")

    async def move(self, onward: Position, by: str, news: str = "") -> None:
        state, node = self.state, step.node_at(self.machine, onward)
        left = state.position.path if state.position else None
        succeeds = isinstance(node, Final) and node.outcome == "success" and len(onward.frames) == 1
        if (succeeds or not state.unproven) and self.work.commit != self.job.workspace.commit:
            await self.job.workspace.adopt(self.work, message=f"Leave {left}")
        state.position = onward
        state.steps += 1
        state.stay = StateVisit(news=news)
        visit = onward.frames[-1].visits[onward.frames[-1].state]
        emit(StateEntered(at=workflow.now(), state=onward.path, visit=visit, previous=left, by=by))
        await checkpoint(state)

    async def call(self, what: str, function: Callable[[], Awaitable[Any]]) -> Any:
        """Awaits an effect or an entry action. If it is begun again after a stop, its finished calls are not."""
        name = f"{place()} {self.state.steps} {self.state.stay.turns} {what}"
        return await call_effect(self.job.config, name, function)
