"""Sees one session through whatever interrupts it: crashes, outages, usage limits and a spent budget."""

from datetime import timedelta

from temporalio import workflow

from doggedly.model.errors import RunFailed
from doggedly.model.events import BudgetReached, Notice
from doggedly.model.limits import Mark
from doggedly.model.requests import SessionRequest, SessionResult
from doggedly.rules import budget
from doggedly.rules.recovery import INTERRUPTIONS, AskPerson, recover
from doggedly.rules.text import headline
from doggedly.workflows.flow import sleep
from doggedly.workflows.kernel import Kernel
from doggedly.workflows.questions import ask


async def see_through(kernel: Kernel, request: SessionRequest) -> SessionResult:
    streak, previous = 0, None
    while True:
        if kernel.halted:
            await workflow.wait_condition(lambda: not kernel.halted)
        halts, request.guards.resources = kernel.halts, kernel.resources
        result = await kernel.call("session", request, SessionResult, f"{request.role}: {request.label}")
        if result.ending.kind not in INTERRUPTIONS:
            return result
        streak, previous = streak + 1 if result.ending.kind == previous else 1, result.ending.kind
        move = result.mark or recover(result.ending, streak, workflow.time())
        if isinstance(move, Mark | AskPerson):
            streak = 0
            # Sessions that meet the same wall share one question, and try again once it is answered.
            if not kernel.halted and kernel.halts == halts:
                with kernel.halt():
                    await (_raise_budget(kernel, move) if isinstance(move, Mark) else _have_repaired(move))
        elif move.seconds:
            until = workflow.now() + timedelta(seconds=move.seconds)
            await sleep(move.seconds, reason=f"{move.reason}; sleeping until {until:%Y-%m-%d %H:%M:%S} UTC")


async def _have_repaired(trouble: AskPerson) -> None:
    if await ask(trouble.text, key=trouble.key, choices=["retry", "abort"]) == "abort":
        raise RunFailed(f"aborted: {headline(trouble.text, 300)}")


async def _raise_budget(kernel: Kernel, mark: Mark) -> None:
    kernel.emit(BudgetReached(at=workflow.now(), mark=mark))
    while (reply := await ask(budget.question(mark), key="budget", choices=["raise", "abort"])) == "raise":
        if raised := budget.raised(kernel.resources, mark, reply.text):
            kernel.saved.resources = raised
            kernel.recorder.save(kernel.saved)
            limit = budget.amount(mark.total, raised.totals()[mark.total])
            kernel.emit(Notice(at=workflow.now(), text=f"{budget.KEYS[mark.total]} is now {limit}."))
            return
        text = f"{headline(reply.text or '')!r} is not a number above {budget.amount(mark.total, mark.spent)}."
        kernel.emit(Notice(at=workflow.now(), level="warning", text=text))
    raise RunFailed(f"aborted: {budget.standing(mark)}")
