"""Retries within one `agent` call: a new session after a rollover or a spin, a new turn after a stall or refusal."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from doggedly.core import prompts
from doggedly.core.checks import screening
from doggedly.core.sessions.recovery import ROLLOVERS, next_agent
from doggedly.core.text import clip, headline
from doggedly.model.errors import AgentFailed, Halted, InputError, Spinning
from doggedly.model.payloads.requests import Evidence, SessionRequest, SessionResult
from doggedly.model.task.limits import Summarizer
from doggedly.workflows.primitives.events import log
from doggedly.workflows.primitives.questions import ask
from doggedly.workflows.primitives.sessions.approvals import ActionCheck
from doggedly.workflows.primitives.sessions.interruptions import run_session_with_recovery
from doggedly.workflows.runtime.kernel import Kernel

MAX_SUBMIT_TURNS = 3
MAX_STALLS = 3
MAX_SPINS = 2
MAX_SESSIONS = 30
_SUMMARY_STEPS = 400
_SUMMARY_SECONDS = 600


@dataclass(frozen=True)
class Outcome:
    """How an agent call ended."""

    last: SessionResult
    """The last session's result, with the `start` of the first session and the `seconds` of all."""
    value: Any = None
    failure: AgentFailed | None = None

    @property
    def seconds(self) -> float:
        return self.last.seconds


class Conversation:
    def __init__(
        self, kernel: Kernel, request: SessionRequest, parse: Callable[[Any], Any], check_action: ActionCheck
    ) -> None:
        self._kernel = kernel
        self._request = request
        self._parse = parse
        self._check_action = check_action
        self._endings: Counter[str] = Counter()
        self._agents = [request.agent.model_copy(update={"fallback": []}), *request.agent.fallback]
        self._resets: list[float | None] = []

    async def run(self) -> Outcome:
        """The outcome never has a commit that was rejected, so no workspace does."""
        outcome = await self._converse()
        if outcome.last.unfit:
            outcome.last.commit = self._request.screened or outcome.last.start
        return outcome

    async def _converse(self) -> Outcome:
        first_id, timeout = self._request.id, self._request.guards.timeout
        first_start, worked = None, 0.0
        for number in range(2, MAX_SESSIONS + 2):
            result = await run_session_with_recovery(self._kernel, self._request, self._check_action)
            began = result.start
            first_start = first_start or began
            worked += result.seconds
            result.start, result.seconds = first_start, worked
            completed = result.ending.kind == "completed"
            self._endings["unfit" if completed and result.unfit else result.ending.kind] += 1
            self._request.screened = (self._request.screened or began) if result.unfit else None
            if result.unfit:
                log(f"{headline(self._request.label)}: {screening.failure(result.unfit)}", level="warning")
            try:
                change = self._after_a_turn(result) if completed else await self._after_being_ended(result)
            except AgentFailed as failure:
                return Outcome(result, failure=failure)
            if isinstance(change, Outcome):
                return change
            self._request = self._request.model_copy(
                update={"id": f"{first_id}.{number}", "commit": result.commit} | change
            )
            self._request.guards.timeout = None if timeout is None else max(0, timeout - worked)
        return Outcome(result, failure=AgentFailed(f"the agent did not finish in {MAX_SESSIONS} sessions"))

    def _after_a_turn(self, result: SessionResult) -> Outcome | dict[str, Any]:
        if result.unfit:
            if self._endings["unfit"] == screening.MAX_TURNS or (result.report and result.report.outcome == "blocked"):
                raise AgentFailed(screening.failure(result.unfit))
            return {"conversation": result.conversation, "follow_up": screening.rejection(result.unfit)}
        if self._request.result_schema is None or self._request.visit:
            return Outcome(result)
        refusal = result.refusal
        if result.submission:
            try:
                return Outcome(result, self._parse(result.submission.value))
            except (ValueError, InputError) as error:
                refusal = clip(str(error), 4000)
        if (turns := self._endings["completed"]) == MAX_SUBMIT_TURNS:
            raise AgentFailed(f"the agent gave no valid result in {turns} turns: {refusal or 'it submitted nothing'}")
        return {"conversation": result.conversation, "follow_up": prompts.refused(refusal)}

    async def _after_being_ended(self, result: SessionResult) -> dict[str, Any]:
        """The fields in which the next session's request differs. Raises if there is to be none."""
        kind, detail = result.ending.kind, clip(result.ending.detail, 2000)
        if kind in ROLLOVERS:
            return {"conversation": None, "follow_up": prompts.CARRIED_OVER, "summary": await self._summary(result)}
        if kind == "handed_over":
            self._resets.append(result.ending.resets_at)
            agent = next_agent(self._agents, self._resets)
            log(f"{self._request.agent.type} is at a usage limit, so {agent.type} carries on.")
            summary = clip(result.digest, 4 * self._request.guards.summarizer.max_tokens_per_summary)
            return {"agent": agent, "conversation": None, "follow_up": prompts.CARRIED_OVER, "summary": summary}
        if kind == "stalled" and self._endings[kind] < MAX_STALLS:
            return {"conversation": result.conversation, "follow_up": prompts.RESTARTED}
        if kind == "spinning":
            return {"conversation": None, "follow_up": prompts.after_spin(detail, await self._spin_advice(result))}
        what = {"timeout": "ran out of time", "stalled": f"stalled {MAX_STALLS} times"}.get(kind, "failed")
        raise AgentFailed(f"the agent {what}" + (f": {detail}" if detail else ""))

    async def _spin_advice(self, result: SessionResult) -> str | None:
        """Applies `on_spin`. Returns if a fresh session is to try again."""
        request, seen = self._request, clip(result.ending.detail, 2000)
        if request.guards.spin.on_spin == "terminate_and_hitl":
            reply = await ask(
                f"The agent went round in circles on {headline(request.label)}, and was stopped.\n\n{seen}",
                key="spin",
                choices=["retry", "modify", "abort"],
                commit=result.commit,
                goal=request.goal,
                once=request.id,
            )
            if reply == "abort":
                raise Halted(f"aborted: the agent went round in circles: {headline(seen, 200)}")
            return reply.text
        if request.guards.spin.on_spin == "switch_strategy":
            raise Spinning(f"the agent went round in circles: {seen}")
        if self._endings["spinning"] >= MAX_SPINS:
            raise AgentFailed(f"the agent went round in circles: {seen}")
        return None

    async def _summary(self, result: SessionResult) -> str:
        """The judge's summary of the session, or with no judge to be had, the session's own last steps."""
        request, settings = self._request, self._request.guards.summarizer
        text = result.digest
        if settings.enabled and request.role != "judge" and (judge := self._kernel.judge(settings.model)):
            asked = SessionRequest(
                site=request.site,
                lane=request.lane,
                commit=result.commit,
                id=f"{request.id}.summary",
                agent=judge,
                prompt=prompts.summary(request.prompt, request.summary, settings.max_tokens_per_summary),
                label=f"Summarise {request.label}",
                role="judge",
                goal=request.goal,
                access="read",
                evidence=Evidence(steps=_SUMMARY_STEPS, session=request.id),
                guards=request.guards.model_copy(
                    update={"summarizer": Summarizer(enabled=False), "timeout": _SUMMARY_SECONDS, "onlooker": None}
                ),
            )
            ending = (await run_session_with_recovery(self._kernel, asked, self._check_action)).ending
            if ending.kind == "completed" and ending.text.strip():
                text = ending.text.strip()
        return clip(text, 4 * settings.max_tokens_per_summary)
