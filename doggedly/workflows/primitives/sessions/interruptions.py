"""Sees one session through whatever interrupts it: crashes, outages, usage limits, a spent budget and people."""

from dataclasses import astuple
from datetime import timedelta

from temporalio import workflow

from doggedly.core import prompts
from doggedly.core.sessions import budget
from doggedly.core.sessions.recovery import INTERRUPTIONS, AskPerson, recover
from doggedly.core.text import headline
from doggedly.model.errors import CannotStartSession, Halted, Unanswered
from doggedly.model.events import Notice
from doggedly.model.payloads.approvals import ApprovalRequest
from doggedly.model.payloads.requests import Guards, SessionRequest, SessionResult
from doggedly.model.task.limits import BudgetThreshold
from doggedly.workflows.primitives.checkpoints import sleep
from doggedly.workflows.primitives.questions import ask
from doggedly.workflows.primitives.sessions.approvals import decide_on
from doggedly.workflows.runtime.kernel import Kernel
from doggedly.workflows.signals import set_limits

_GRANTS_KEPT = 30


async def run_session_with_recovery(kernel: Kernel, request: SessionRequest) -> SessionResult:
    request, streak, previous = request.model_copy(), 0, None
    while True:
        if kernel.halted or kernel.saved.paused:
            with kernel.pinned():
                await workflow.wait_condition(lambda: not (kernel.halted or kernel.saved.paused))
        if kernel.aborted:
            raise kernel.aborted
        halts, request.guards = kernel.halts, _with_budget(kernel, request.guards)
        result = await kernel.call("session", request, SessionResult, f"{request.role}: {request.label}")
        if result.ending.kind not in INTERRUPTIONS:
            return result
        streak, previous = streak + 1 if result.ending.kind == previous else 1, result.ending.kind
        move = result.plea or result.mark or recover(result.ending, streak, workflow.time())
        if isinstance(move, ApprovalRequest):
            await _request_approval(kernel, move, request, result.snapshot)
        elif isinstance(move, BudgetThreshold | AskPerson):
            streak = 0
            await resolve_halt(kernel, move, halts)
        elif move.seconds:
            until = workflow.now() + timedelta(seconds=move.seconds)
            await sleep(move.seconds, reason=f"{move.reason}; sleeping until {until:%Y-%m-%d %H:%M:%S} UTC")


async def resolve_halt(kernel: Kernel, wall: BudgetThreshold | AskPerson, halts: int) -> None:
    """Sessions that began after the same number of `halts` share one question, and try again once it is answered."""
    if kernel.halted or kernel.halts != halts:
        return
    with kernel.halt():
        try:
            if kernel.parent:
                await kernel.parent.need(
                    **{"mark": wall} if isinstance(wall, BudgetThreshold) else {"trouble": astuple(wall)}
                )
            else:
                await (_ask_about_budget(kernel, wall) if isinstance(wall, BudgetThreshold) else _have_repaired(wall))
        except Unanswered as error:
            raise CannotStartSession(str(error), error.key) from None
        except Halted as halt:
            kernel.aborted = halt
            raise


def _with_budget(kernel: Kernel, guards: Guards) -> Guards:
    resources, saved = kernel.resources, kernel.saved
    early = budget.unconfirmed(resources, saved.confirmed) if kernel.may_ask("budget_threshold_75") else []
    announced = any(channel.type != "console" for channel in kernel.task.hitl.channels)
    alerted = list(saved.alerts) if announced else None
    return guards.model_copy(update={"resources": resources, "early": early, "alerted": alerted})


async def _request_approval(
    kernel: Kernel, plea: ApprovalRequest, request: SessionRequest, snapshot: str | None
) -> None:
    with kernel.pinned():
        grant = await decide_on(kernel, plea, request, snapshot)
    grant.serial = workflow.uuid4().hex[:12]
    request.grants = [*request.grants[-_GRANTS_KEPT:], grant]
    request.decision = prompts.decided(
        plea.text, grant.text, allowed=None if plea.kind == "question" else grant.allowed
    )


async def _have_repaired(trouble: AskPerson) -> None:
    if await ask(trouble.text, key=trouble.key, choices=["retry", "abort"]) == "abort":
        raise Halted(f"aborted: {headline(trouble.text, 300)}")


async def _ask_about_budget(kernel: Kernel, mark: BudgetThreshold) -> None:
    if budget.lifted(mark, kernel.resources):
        return
    if mark.percent < 100:
        if await ask(f"{budget.standing(mark)}. Go on?", key="budget_75", choices=["continue", "abort"]) == "abort":
            raise Halted(f"aborted: {budget.standing(mark)}")
        kernel.saved.confirmed.append(mark.key)
        return
    kernel.mark = mark
    while not budget.lifted(mark, kernel.resources):
        reply = await ask(budget.question(mark), key="budget", choices=["raise", "abort"])
        if reply == "abort":
            raise Halted(f"aborted: {budget.standing(mark)}")
        if budget.lifted(mark, kernel.resources):
            return
        if raised := budget.raised(kernel.resources, mark, reply.text):
            set_limits(kernel, {mark.total: raised.totals()[mark.total]})
        else:
            text = f"{headline(reply.text or '')!r} is not a number above {budget.amount(mark.total, mark.spent)}."
            kernel.emit(Notice(at=workflow.now(), level="warning", text=text))
