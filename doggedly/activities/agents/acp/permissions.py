"""Puts an agent's permission requests to the runtime."""

from typing import Literal

from doggedly.activities.agents.acp import calls
from doggedly.activities.agents.acp.calls import Act, Call, Json
from doggedly.activities.agents.acp.dialect import Dialect
from doggedly.activities.agents.acp.transcript import Transcript
from doggedly.core.policy import describe_call
from doggedly.core.sessions.own_tools import is_own_tool
from doggedly.model.agents import Permission
from doggedly.model.task.permissions import tool_name

ARGUMENTS_SECONDS = 10
READING = ("read", "grep", "glob", "todowrite")


class PermissionBridge:
    def __init__(self, dialect: Dialect, transcript: Transcript) -> None:
        self._dialect, self._transcript, self._session = dialect, transcript, dialect.session
        self.denials: list[str] = []
        """What the model has yet to be told. ACP's answer has no room for a reason."""

    async def decide(self, request: Json) -> Literal["allow", "deny", "defer"]:
        transcript = self._transcript
        transcript.flush()
        subject = transcript.call(request["toolCallId"])
        await transcript.until(lambda: self._dialect.is_complete(subject), ARGUMENTS_SECONDS)
        acts = self._dialect.acts(subject, request)
        if not subject.fields:  # The request has an id of its own, for which no update will come.
            transcript.open.pop(subject.id, None)
        if acts is None:
            return "deny"
        for act in acts:
            call = transcript.open.get(act.call) or Call(act.call)
            call.asked = True
            transcript.report(call, act)
            if call.allowed == act:  # Agents ask twice about some calls, and an approval is good once.
                continue
            permission = await self._permit(act)
            if permission.decision == "deny":
                others = " The calls that you made along with it did not run either." if len(acts) > 1 else ""
                description = describe_call(act.tool, act.arguments)[:2000]
                self.denials.append(f"This call was denied: {description}\n{permission.reason}{others}")
            if permission.decision != "allow":
                return permission.decision
            call.allowed = act
        return "allow"

    def is_breach(self, call: Call) -> bool:
        """Whether a call that has ended shows that the agent cannot be held to its limits."""
        limited = self._session.access == "read" or self._session.spec.allowed_tools is not None
        ran = call.fields["status"] == "completed" and call.fields.get("kind") in calls.CHANGING
        return limited and ran and not call.asked

    async def _permit(self, act: Act) -> Permission:
        only_reads = tool_name(act.tool) in READING or is_own_tool(act.tool)
        if self._session.access == "read" and not only_reads:
            return Permission(decision="deny", reason="This session may only read files.")
        if reason := self._dialect.refusal(act):
            return Permission(decision="deny", reason=reason)
        return await self._dialect.runtime.permit(act.tool, act.arguments, act.call, ask=self._dialect.question(act))
