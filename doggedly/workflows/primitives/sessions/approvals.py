"""Decides on what a session was set aside for: a tool call that needs permission, or the agent's own question."""

from doggedly.core import prompts
from doggedly.core.goals.attempts import rejection_of
from doggedly.model.errors import Halted, Unanswered
from doggedly.model.payloads.approvals import Approval, ApprovalRequest
from doggedly.model.payloads.requests import SessionRequest
from doggedly.workflows.primitives.questions import ask
from doggedly.workflows.runtime.kernel import Kernel


async def decide_on(kernel: Kernel, plea: ApprovalRequest, request: SessionRequest, snapshot: str | None) -> Approval:
    """`snapshot` is a commit of the agent's files as they are now."""
    if plea.kind == "question":
        return Approval(plea=plea.id, text=await _answer(plea, request))
    doubt = plea.reason
    if plea.vetted and snapshot is None and request.access == "write":
        doubt = "The agent's files could not be committed, so the validators that must pass first have not run."
    elif plea.vetted and (setback := rejection_of(await kernel.vet(snapshot or request.commit, request.goal), None)):
        if setback.fatal:
            raise Halted(f"{setback.reason} before a destructive action, and its on_fail is abort")
        doubt = prompts.unvetted(setback)
        if not setback.needs_person:
            return Approval(plea=plea.id, allowed=False, text=doubt, once=True)
    elif not plea.needs_person:
        return Approval(plea=plea.id, text="its validators passed", once=True)
    try:
        text = prompts.permission(plea.text, doubt)
        reply = await ask(text, key="permission", choices=["approve", "deny"], commit=snapshot, goal=request.goal)
    except Unanswered:
        return Approval(plea=plea.id, allowed=False, text=prompts.unpermitted(doubt))
    words = f"{reply.by or 'a person'} said {'yes' if reply == 'approve' else 'no'}"
    words += f": {reply.text}" if reply.text else ""
    return Approval(plea=plea.id, allowed=reply == "approve", text=words, once=reply == "approve")


async def _answer(plea: ApprovalRequest, request: SessionRequest) -> str:
    try:
        reply = await ask(
            f"The agent asks: {plea.text}",
            key=plea.key,
            choices=plea.choices,
            open_ended=True,
            secret=plea.secret,
            goal=request.goal,
        )
    except Unanswered:
        return prompts.NOBODY
    return f"{reply}: {reply.text}" if reply.text else str(reply)
