"""Retries one session after an interruption: a crash, an outage, a usage limit, a spent budget or an approval."""

from dataclasses import astuple
from datetime import timedelta

from temporalio import workflow

from doggedly.core import prompts
from doggedly.core.sessions import budget
from doggedly.core.sessions.recovery import (
    INTERRUPTIONS,
    TELL_AFTER_SECONDS,
    AskPerson,
    Wait,
    delay_text,
    give_up_waiting,
    recover,
)
from doggedly.core.text import headline
from doggedly.model.errors import CannotStartSession, Halted, Unanswered
from doggedly.model.events import RunDelayed
from doggedly.model.payloads.activities import SESSION
from doggedly.model.payloads.approvals import Approval, ApprovalRequest
from doggedly.model.payloads.requests import Guards, SessionRequest, SessionResult
from doggedly.model.task.limits import BudgetThreshold
from doggedly.workflows.primitives.questions import ask
from doggedly.workflows.primitives.sessions.approvals import ActionCheck, decide_on
from doggedly.workflows.primitives.waits import sleep
from doggedly.workflows.runtime import patches
from doggedly.workflows.runtime.kernel import Kernel

_APPROVALS_KEPT = 30
_FULL_HISTORY_BYTES = 30_000_000


async def run_session_with_recovery(
    kernel: Kernel, request: SessionRequest, check_action: ActionCheck
) -> SessionResult:
    request = request.model_copy()
    streak, previous = 0, None
    waited: float = 0
    while True:
        await kernel.halts.wait_until_sessions_may_start()
        generation = kernel.halts.generation
        request.guards = _with_budget(kernel, request.guards)
        result = await kernel.activities.run(SESSION, request, f"{request.role}: {request.label}")
        if result.ending.kind == "rate_limited":
            kernel.halts.note_rate_limit()
        if result.ending.kind not in INTERRUPTIONS:
            return result
        streak = streak + 1 if result.ending.kind == previous else 1
        previous = result.ending.kind
        remedy = result.plea or result.mark or recover(result.ending, streak, workflow.time())
        if streak == 1:
            waited = 0
        if isinstance(remedy, Wait):
            remedy = _bounded(kernel, remedy, streak, waited)
        if isinstance(remedy, ApprovalRequest):
            with kernel.quiescence.uninterruptible():
                approval = await decide_on(remedy, request, result.snapshot, check_action)
            _add_approval(request, remedy, approval)
        elif isinstance(remedy, BudgetThreshold | AskPerson):
            streak = 0
            await resolve_halt(kernel, remedy, generation)
        elif remedy.seconds:
            waited += remedy.seconds
            until = workflow.now() + timedelta(seconds=remedy.seconds)
            await sleep(remedy.seconds, reason=f"{remedy.reason}; sleeping until {until:%Y-%m-%d %H:%M:%S} UTC")


def _bounded(kernel: Kernel, wait: Wait, streak: int, waited: float) -> Wait | AskPerson:
    """Tells a person when the waits come to an hour, and asks one before they outgrow the history."""
    full = workflow.info().get_current_history_size() > _FULL_HISTORY_BYTES
    if (question := give_up_waiting(wait, streak, history_is_full=full)) and patches.bounds_backoff():
        return question
    if waited < TELL_AFTER_SECONDS <= waited + wait.seconds and patches.bounds_backoff():
        delayed = RunDelayed(at=workflow.now(), text=delay_text(wait.reason))
        kernel.events.emit(delayed)
        kernel.notifier.announce(delayed)
    return wait


async def resolve_halt(kernel: Kernel, cause: BudgetThreshold | AskPerson, generation: int) -> None:
    """Asks a person once for all sessions that started in this `generation` of halts. They then try again."""
    halts = kernel.halts
    if halts.is_halted or halts.generation != generation:
        return
    with halts.halt():
        try:
            await _ask_about(kernel, cause)
        except Unanswered as error:
            raise CannotStartSession(str(error), error.key) from None
        except Halted as error:
            halts.abort(error)
            raise


def _with_budget(kernel: Kernel, guards: Guards) -> Guards:
    halts = kernel.halts
    early = budget.unconfirmed(halts.resources, halts.confirmed) if kernel.may_ask("budget_threshold_75") else []
    announced = any(channel.type != "console" for channel in kernel.task.hitl.channels)
    alerted = halts.alerts if announced else None
    return guards.model_copy(update={"resources": halts.resources, "early": early, "alerted": alerted})


def _add_approval(session: SessionRequest, request: ApprovalRequest, approval: Approval) -> None:
    approval.serial = workflow.uuid4().hex[:12]
    session.grants = [*session.grants[-_APPROVALS_KEPT:], approval]
    allowed = None if request.kind == "question" else approval.allowed
    session.decision = prompts.decided(request.text, approval.text, allowed=allowed)


async def _ask_about(kernel: Kernel, cause: BudgetThreshold | AskPerson) -> None:
    if isinstance(cause, BudgetThreshold):
        await (kernel.parent.request(mark=cause) if kernel.parent else _ask_about_budget(kernel, cause))
    elif kernel.parent:
        await kernel.parent.request(trouble=astuple(cause))
    elif await ask(cause.text, key=cause.key, choices=["retry", "abort"]) == "abort":
        raise Halted(f"aborted: {headline(cause.text, 300)}")


async def _ask_about_budget(kernel: Kernel, threshold: BudgetThreshold) -> None:
    if budget.lifted(threshold, kernel.halts.resources):
        return
    if threshold.percent < 100:
        if (
            await ask(f"{budget.threshold_text(threshold)}. Go on?", key="budget_75", choices=["continue", "abort"])
            == "abort"
        ):
            raise Halted(f"aborted: {budget.threshold_text(threshold)}")
        kernel.halts.confirm(threshold)
        return
    kernel.halts.note_threshold_in_question(threshold)
    while not budget.lifted(threshold, kernel.halts.resources):
        reply = await ask(budget.question(threshold), key="budget", choices=["raise", "abort"])
        if reply == "abort":
            raise Halted(f"aborted: {budget.threshold_text(threshold)}")
        if budget.lifted(threshold, kernel.halts.resources):
            return
        if raised := budget.raised(kernel.halts.resources, threshold, reply.text):
            kernel.halts.set_limits({threshold.total: raised.totals()[threshold.total]})
        else:
            spent = budget.amount(threshold.total, threshold.spent)
            kernel.events.log(f"{headline(reply.text or '')!r} is not a number above {spent}.", "warning")
