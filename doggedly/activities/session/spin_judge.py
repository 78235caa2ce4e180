"""The model layer of spin detection: the judge reads a running session now and then."""

import asyncio
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from doggedly.activities.agents.common.sandbox import sandbox_for
from doggedly.activities.agents.protocol import Session
from doggedly.activities.agents.registry import load_agent
from doggedly.activities.context import blocking, log, now
from doggedly.activities.session.agent_runtime import SessionRuntime
from doggedly.core import prompts
from doggedly.core.sessions.own_tools import is_own_tool
from doggedly.core.sessions.submissions import refusal_of
from doggedly.model.agents import AgentSpec, Permission, Step, Usage
from doggedly.model.events import Notice
from doggedly.views import evidence
from doggedly.workspace import files

_POLL_SECONDS = 0.25
_TIMEOUT_SECONDS = 300


class SpinOpinion(BaseModel):
    spinning: bool
    confidence: float = Field(ge=0, le=1)
    reason: str


async def run_spin_judge(session: Session, runtime: SessionRuntime, judge: AgentSpec, every: int) -> None:
    """Asks the judge after each `every` tool calls. The agent does not wait for the answer."""
    used = runtime.watchdog.used
    while True:
        due = used.calls + every
        while used.calls < due:
            await asyncio.sleep(_POLL_SECONDS)
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                opinion = await _ask_judge(session, runtime, judge)
        except Exception as error:  # A judge that fails must not end healthy work.
            log.warning("the spin judge failed", error=str(error))
            text = f"The judge could not read a session for spin: {str(error) or 'it took too long'}"
            runtime.events.add_once("spin-judge-failed", Notice(at=now(), level="warning", text=text))
        else:
            runtime.watchdog.judged(opinion.spinning, opinion.confidence, opinion.reason)


async def _ask_judge(session: Session, runtime: SessionRuntime, judge: AgentSpec) -> SpinOpinion:
    # The agent is at work in the scratch folder, and may have left a link under any name that it could know.
    folder = files.scratch(session.scratch)
    (empty := folder / "work").mkdir(parents=True)
    judge_runtime = _JudgeRuntime(runtime)
    sandbox = await blocking(sandbox_for, session.venue, judge, session.settings_files)
    judge_session = replace(
        session,
        spec=judge,
        venue=sandbox,
        env=sandbox.env,
        prompt=prompts.spin_reading(session.prompt) + evidence.appendix(None, list(runtime.recent)),
        cwd=empty,
        lane=None,
        start=replace(session.settings_files, files=empty),
        scratch=folder,
        role="judge",
        access="read",
        schema=SpinOpinion.model_json_schema(),
        conversation=None,
        follow_up="",
        reports=False,
    )
    agent = await blocking(load_agent, judge.type)
    ending = await agent.run(judge_session, judge_runtime)
    if judge_runtime.opinion is None:
        raise ValueError(ending.detail or "it submitted nothing")
    return judge_runtime.opinion


class _JudgeRuntime:
    """The judge's runtime. Only its cost and its result are kept."""

    def __init__(self, runtime: SessionRuntime) -> None:
        self._runtime = runtime
        self.opinion: SpinOpinion | None = None

    def usage(
        self, call: str, usage: Usage, *, model: str | None = None, context_window: int | None = None, settles: int = 0
    ) -> None:
        self._runtime.record_usage(call, usage, model, settles)

    def submit(self, value: Any) -> str | None:
        if not (refusal := refusal_of(value, SpinOpinion.model_json_schema())):
            self.opinion = SpinOpinion.model_validate(value)
        return refusal

    async def permit(self, tool: str, arguments: dict[str, Any], call: str, *, ask: str = "") -> Permission:
        if is_own_tool(tool):
            return Permission(decision="allow")
        return Permission(decision="deny", reason="Judge from the steps that you were given.")

    async def ask(self, question: str, choices: list[str], call: str, **options: Any) -> str:
        return "Judge from the steps that you were given."

    async def next_steer(self) -> str:
        return await asyncio.Future()

    async def conversation(self, conversation: str) -> None:
        """The judge is never resumed."""

    def step(self, step: Step) -> None:
        """The judge's steps are not recorded."""

    def report(self, value: Any) -> None:
        """The judge is not asked for a report."""

    def alive(self) -> None:
        """The judge's activity must not hide a stall of the session."""
