"""Puts an agent's tool calls to the policy, and its questions to a person."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from doggedly.activities.context import blocking, now
from doggedly.activities.lanes.lease import LaneLease
from doggedly.activities.session.event_writer import SessionEventWriter
from doggedly.activities.session.hooks import StateHooks
from doggedly.core import prompts
from doggedly.core.policy import Decision, PathBoundaries, decide, describe_call
from doggedly.core.sandbox.credentials import needed_by_commands
from doggedly.core.text import clip, storable
from doggedly.host.processes import is_foreign
from doggedly.model.agents import Permission
from doggedly.model.events import PermissionDecided
from doggedly.model.payloads.approvals import Approval, ApprovalRequest
from doggedly.model.payloads.machines import HookAnswer
from doggedly.model.payloads.requests import SessionRequest
from doggedly.model.task.limits import SessionUsage

_MAX_CHOICES = 20


class PermissionHandler:
    """A call or a question that needs the workflow becomes `pending`, and the session is suspended until the answer."""

    def __init__(
        self,
        lease: LaneLease,
        request: SessionRequest,
        events: SessionEventWriter,
        used: SessionUsage,
        hooks: StateHooks,
    ) -> None:
        self._hooks = hooks
        self._lease, self._request, self._events, self._used = lease, request, events, used
        self.pending: ApprovalRequest | None = None

    async def permit(self, tool: str, arguments: dict[str, Any], ask: str = "") -> Permission:
        request, guards = self._request, self._request.guards
        if request.visit and request.visit.folder:
            arguments = {"cwd": str(self._lease.path / request.visit.folder)} | arguments
        elif self._lease.cwd != self._lease.path:
            arguments = {"cwd": str(self._lease.cwd)} | arguments
        decision = await blocking(
            decide,
            guards.permissions,
            tool,
            arguments,
            self._boundaries(),
            access=request.access,
            allowed_tools=request.agent.allowed_tools,
            yolo=guards.yolo,
            created=self._used.created,
        )
        if decision.action == "allow":
            self._used.created += [thing for thing in decision.creates if thing not in self._used.created]
        if ask and decision.action != "deny":
            reason = f"{ask} {decision.reason}".strip()
            decision = replace(decision, action="allow" if guards.yolo else "ask", reason=reason, destructive=True)
        decision = await self._apply_hooks(decision, tool, arguments)
        needs_person = decision.action == "ask"
        vetted = decision.destructive and guards.vetted
        if decision.action == "allow" and not vetted:
            return Permission(decision="allow")
        call = self._lease.redacted(storable(describe_call(tool, arguments)))
        # Claude Code's Bash tool has a description, which a model words anew each time.
        request_id = _digest(tool, {key: value for key, value in arguments.items() if key != "description"})
        if decision.action == "deny":
            return await self._record_decision(call, allowed=False, reason=decision.reason)
        if needs_person and guards.unattended:
            return await self._record_decision(call, allowed=False, reason=prompts.unpermitted(decision.reason))
        if approval := self._take_approval(request_id):
            return await self._record_decision(call, allowed=approval.allowed, reason=approval.text)
        reason = self._lease.redacted(storable(decision.reason))
        self.pending = ApprovalRequest(
            id=request_id,
            kind="permission",
            text=call,
            reason=reason,
            needs_person=needs_person,
            vetted=vetted,
            writes=list(decision.writes),
            credentials=[each.name for each in needed_by_commands(decision.commands)],
        )
        return Permission(decision="defer")

    def ask(
        self, question: str, choices: list[str], key: str, secret: bool, descriptions: Mapping[str, str], multiple: bool
    ) -> str | None:
        if not self._request.guards.may_ask:
            return prompts.NOBODY
        if approval := self._take_approval(request_id := _digest(question, choices)):
            return approval.text

        def shown(words: str) -> str:
            return self._lease.redacted(storable(words))

        offered = [] if secret else [(shown(each)[:300], descriptions.get(each)) for each in choices[:_MAX_CHOICES]]
        self.pending = ApprovalRequest(
            id=request_id,
            kind="question",
            text=clip(shown(question), 10_000),
            choices=[choice for choice, _ in offered],
            descriptions={choice: shown(said)[:1000] for choice, said in offered if said},
            multiple=multiple and bool(offered),
            key=key,
            secret=secret,
        )
        return None

    async def _apply_hooks(self, decision: Decision, tool: str, arguments: dict[str, Any]) -> Decision:
        """`before_tool` can only tighten the policy. `permission` answers where the policy would ask a person."""
        if decision.action == "deny":
            return decision
        answer = await self._hooks.ask("before_tool", tool, arguments)
        if answer.action in (None, "allow"):
            answer = await self._hooks.ask("permission", tool, arguments) if decision.action == "ask" else HookAnswer()
        if answer.action is None:
            return decision
        return replace(decision, action="deny" if answer.action == "broken" else answer.action, reason=answer.text)

    def _take_approval(self, request_id: str) -> Approval | None:
        unused = (approval for approval in self._request.grants if approval.serial not in self._used.grants)
        approval = next((approval for approval in unused if approval.plea == request_id), None)
        if approval and approval.once:
            self._used.grants.append(approval.serial)
        return approval

    async def _record_decision(self, call: str, *, allowed: bool, reason: str) -> Permission:
        event = PermissionDecided(at=now(), session=self._request.id, call=call, allowed=allowed, reason=reason)
        self._events.add(event)
        await self._events.write()  # An approval is used up before its call runs, so no crash can run it twice.
        return Permission(decision="allow" if allowed else "deny", reason=reason)

    def _boundaries(self) -> PathBoundaries:
        lease, env = self._lease, self._lease.shell_env
        if lease.sandbox.isolated:
            guarded = lease.sandbox.shared()
            return PathBoundaries(
                str(lease.path),
                str(lease.home),
                writable=["/"],
                resolve=os.path.realpath,
                guarded=guarded,
                variables=lease.env,
                isolated=True,
            )
        home = env.get("HOME", "/")
        in_temporary = [home] if home.startswith(("/tmp/", "/var/tmp/")) else []
        folders = ["/tmp", "/var/tmp", env.get("TMPDIR"), *(self._request.agent.extra.get("additional_dirs") or ())]
        return PathBoundaries(
            lane=str(lease.path),
            home=home,
            writable=[folder for folder in folders if isinstance(folder, str) and folder],
            resolve=os.path.realpath,
            guarded=[lease.site.origin.repo, str(lease.context.settings.home), *in_temporary],
            variables=lease.env,
            is_foreign=lambda pid: is_foreign(pid, lease.tag),
        )


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]
