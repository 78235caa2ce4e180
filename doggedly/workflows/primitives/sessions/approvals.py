"""Approvals: decides on a tool call that needs permission, or on the agent's own question."""

from collections.abc import Awaitable, Callable

from doggedly.core import prompts
from doggedly.core.checks.ratchet import GateDecision
from doggedly.core.goals.attempts import rejection_of
from doggedly.model.errors import Halted, Unanswered
from doggedly.model.payloads.approvals import Approval, ApprovalRequest
from doggedly.model.payloads.requests import SessionRequest
from doggedly.workflows.primitives.questions import ask

ActionCheck = Callable[[str, str | None], Awaitable[GateDecision]]
"""Runs the `before_destructive_action` validators on a commit, for a goal."""


async def decide_on(
    request: ApprovalRequest, session: SessionRequest, snapshot: str | None, check_action: ActionCheck
) -> Approval:
    """`snapshot` is a commit of the agent's files as they are now."""
    if request.kind == "question":
        return Approval(plea=request.id, text=await _answer(request, session))
    doubt = request.reason
    if request.vetted and snapshot is None and session.access == "write":
        doubt = "The agent's files could not be committed, so the validators that must pass first have not run."
    elif request.vetted and (
        rejection := rejection_of(await check_action(snapshot or session.commit, session.goal), None)
    ):
        if rejection.fatal:
            raise Halted(f"{rejection.reason} before a destructive action, and its on_fail is abort")
        doubt = prompts.unvetted(rejection)
        if not rejection.needs_person:
            return Approval(plea=request.id, allowed=False, text=doubt, once=True)
    elif not request.needs_person:
        return Approval(
            plea=request.id,
            text="its validators passed",
            once=True,
            writes=request.writes,
            credentials=request.credentials,
        )
    try:
        text = prompts.permission(request.text, doubt)
        reply = await ask(text, key="permission", choices=["approve", "deny"], commit=snapshot, goal=session.goal)
    except Unanswered:
        return Approval(plea=request.id, allowed=False, text=prompts.unpermitted(doubt))
    words = f"{reply.by or 'a person'} said {'yes' if reply == 'approve' else 'no'}"
    words += f": {reply.text}" if reply.text else ""
    if reply != "approve":
        return Approval(plea=request.id, allowed=False, text=words)
    return Approval(plea=request.id, text=words, once=True, writes=request.writes, credentials=request.credentials)


async def _answer(request: ApprovalRequest, session: SessionRequest) -> str:
    try:
        reply = await ask(
            f"The agent asks: {request.text}",
            key=request.key,
            choices=request.choices,
            allow_other=True,
            descriptions=request.descriptions,
            multiple=request.multiple,
            secret=request.secret,
            goal=session.goal,
        )
    except Unanswered:
        return prompts.NOBODY
    return f"{reply}: {reply.text}" if reply.text else str(reply)
