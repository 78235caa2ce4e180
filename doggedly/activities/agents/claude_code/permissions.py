"""Puts every tool call to the runtime before it runs."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookContext,
    HookMatcher,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
    create_sdk_mcp_server,
    tool,
)

from doggedly.activities.agents.claude_code import rules, tools
from doggedly.activities.agents.claude_code.config import Config
from doggedly.activities.agents.claude_code.frames import Frame
from doggedly.activities.agents.common.submit_tool import input_schema, is_wrapped, report_answer
from doggedly.activities.agents.protocol import Runtime, Session
from doggedly.core.policy import decide
from doggedly.core.sandbox.refusals import for_agent
from doggedly.core.sessions import agent_report
from doggedly.core.sessions.own_tools import SERVER, is_own_tool
from doggedly.model.agents import Permission
from doggedly.model.task.permissions import Permissions

HOOK_SECONDS = 20 * 24 * 3600  # Claude Code's timers overflow at 24.8 days.
USAGE_SECONDS = 2
NOT_ALLOWED = "The task's settings do not allow this call."
WAITS = "This call did not run, because it has to wait for a person."
CALL_ALONE = (
    "This call did not run, because it has to wait for a person. Make it again as the only tool call of a message. "
    "If you are a sub-agent, report back and leave it to the main agent."
)


class PermissionBridge:
    def __init__(self, session: Session, runtime: Runtime, permission_mode: str, configuration: Config) -> None:
        self._session, self._runtime, self._mode = session, runtime, permission_mode
        self._ask_rules = configuration.ask
        self._has_hooks = "PreToolUse" in configuration.hooks
        self._boundaries = session.place
        self._toolset = tools.Toolset.of(session)
        self._bypass = permission_mode == "bypassPermissions"
        self._approved: dict[str, dict[str, Any]] = {}
        """The arguments that each call was allowed with."""
        self._asked: set[str] = set()
        self._explained: set[str] = set()
        self._folders: dict[str, str] = {}
        self._hook_questions: dict[str, str] = {}
        self.submitted = False
        self.deferred = False
        """Whether a call waits for a person."""
        self.interrupted = False
        """Whether that call was refused, being past the point where Claude Code can defer it."""
        self._calls_in_message = 0
        self._message_ended = asyncio.Event()
        self._message_ended.set()
        self.open = asyncio.Event()
        """No call is decided before this is set."""

    def options(self) -> ClaudeAgentOptions:
        # `can_use_tool` alone is not asked about calls that Claude Code thinks harmless. The hook sees them all.
        hook = HookMatcher(hooks=[self._hook], timeout=HOOK_SECONDS, on_failure="block")
        hooks: dict[Any, list[HookMatcher]] = {"PreToolUse": [hook]}
        if self._session.venue.confined:
            hooks |= {event: [HookMatcher(hooks=[self._explain])] for event in ("PostToolUse", "PostToolUseFailure")}
        options = ClaudeAgentOptions(hooks=hooks, can_use_tool=self._prompted)
        ours = []
        if (schema := self._session.schema) is not None:
            ours.append(tool("submit", "Hands in the result of your work.", input_schema(schema))(self._submit))
        if self._session.reports:
            ours.append(tool("report", agent_report.DESCRIPTION, agent_report.SCHEMA)(self._report))
        if ours:
            options.mcp_servers = {SERVER: create_sdk_mcp_server(SERVER, tools=ours)}
        return options

    def stream(self, event: Frame) -> None:
        if event["type"] == "message_start":
            self._calls_in_message = 0
            self._message_ended.clear()
        elif event["type"] == "content_block_start" and event["content_block"]["type"] == "tool_use":
            self._calls_in_message += 1
        elif event["type"] == "message_stop":
            self._message_ended.set()

    def whole(self, blocks: list[Frame]) -> None:
        """Takes note of a message that was not streamed."""
        self._calls_in_message += sum(1 for block in blocks if block["type"] == "tool_use")
        self._message_ended.set()

    def request(self, request: Frame) -> None:
        """Takes note of a hook's `ask`, which the SDK leaves out of a permission request."""
        if request.get("hook_asked"):
            reason = f"A hook of Claude Code asks first. {request.get('hook_ask_reason') or ''}"
            self._hook_questions[request["tool_use_id"]] = reason.strip()

    async def _hook(self, event: Any, _call: str | None, _context: HookContext) -> Any:
        await self.open.wait()
        if not event.get("agent_id"):
            # A call may start before its message ends, and so before the usage that a limit is judged by is known.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._message_ended.wait(), USAGE_SECONDS)
        name, arguments = event["tool_name"], event["tool_input"]
        if name == "Bash" and Path(event["cwd"]) != self._session.cwd:  # Its shell keeps its folder between calls.
            self._folders[event["tool_use_id"]] = event["cwd"]
        verdict = await self._decide(name, arguments, event["tool_use_id"])
        if verdict.get("permissionDecision") == "defer":
            # Claude Code can defer only the main agent's lone call. It would run any other.
            await self._message_ended.wait()
            if event.get("agent_id") or self._calls_in_message > 1:
                verdict = _deny(CALL_ALONE)
            else:
                self.deferred = True
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}

    async def _explain(self, event: Any, _call: str | None, _context: HookContext) -> Any:
        """Adds the sandbox's refusals to a call's result. A message would make Claude Code drop a deferred call."""
        response = event.get("tool_response")
        parts = [event.get("error"), *(map(response.get, ("stdout", "stderr")) if isinstance(response, dict) else ())]
        found = await asyncio.to_thread(self._session.venue.refusals, "\n".join(map(str, filter(None, parts))))
        if not (new := [refusal.text for refusal in found if refusal.text not in self._explained]):
            return {}
        self._explained.update(new)
        return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "additionalContext": for_agent(new)}}

    async def _decide(self, name: str, arguments: dict[str, Any], call: str) -> dict[str, Any]:
        if not self._toolset.has(name):
            return _deny(NOT_ALLOWED)
        permission = await self._permit(name, arguments, call)
        if permission.decision != "allow":
            return {"permissionDecision": permission.decision, "permissionDecisionReason": permission.reason}
        if name == tools.QUESTION:
            return await self._ask(arguments, call)
        if is_own_tool(name) or self._toolset.names(name) or self._mode_allows(name, arguments):
            self._approved[call] = arguments
            return {"permissionDecision": "allow"}
        return {}  # A rule with arguments or the permission mode decides, and Claude Code knows how to read those.

    def _mode_allows(self, name: str, arguments: dict[str, Any]) -> bool:
        """With hooks, every call comes to `_prompted`, so Claude Code's own reading of the mode is not to be had."""
        if not self._has_hooks:
            return self._bypass and self._toolset.rules is None
        if self._bypass or self._toolset.rules is not None:  # The policy has applied `allowed_tools`.
            return True
        if name in ("Agent", "Skill", "TaskStop") or (self._mode == "acceptEdits" and name in tools.EDITING):
            return True
        return decide(Permissions(), name, arguments, self._boundaries, access="read").action == "allow"

    async def _permit(self, name: str, arguments: dict[str, Any], call: str, ask: str = "") -> Permission:
        if call in self._folders:
            arguments = arguments | {"cwd": self._folders[call]}
        if self._ask_rules and not ask and not is_own_tool(name) and name != tools.QUESTION:
            located = {"cwd": str(self._session.cwd)} | arguments
            rule = await asyncio.to_thread(rules.asking, self._ask_rules, name, located, self._boundaries)
            ask = f"The rule {rule} of Claude Code's settings asks first." if rule else ""
        permission = await self._runtime.permit(name, arguments, call, ask=ask)
        if permission.decision == "allow" and ask:
            self._asked.add(call)
        return permission

    async def _ask(self, arguments: dict[str, Any], call: str) -> dict[str, Any]:
        answers = {}
        for index, question in enumerate(arguments["questions"]):
            options = {option["label"]: option.get("description") or "" for option in question.get("options", [])}
            id, multiple = f"{call}.{index}" if index else call, bool(question.get("multiSelect"))
            answer = await self._runtime.ask(
                question["question"], list(options), id, descriptions=options, multiple=multiple
            )
            if answer is None:
                return {"permissionDecision": "defer"}
            answers[question["question"]] = answer
        self._approved[call] = {**arguments, "answers": answers}
        return {"permissionDecision": "allow", "updatedInput": self._approved[call]}

    async def _prompted(
        self, name: str, arguments: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResultAllow | PermissionResultDeny:
        """Claude Code asks about some calls, such as an edit in .claude, even when a hook has allowed them."""
        if (call := context.tool_use_id or "") not in self._approved:
            return PermissionResultDeny(message=NOT_ALLOWED)
        if is_own_tool(name) or name == tools.QUESTION:
            return PermissionResultAllow(updated_input=self._approved[call])  # With the person's answers.
        changed = self._has_hooks and arguments != self._approved[call]
        ask = self._hook_questions.pop(call, "")
        if not changed and (not ask or call in self._asked):
            return PermissionResultAllow()
        permission = await self._permit(name, arguments, call, ask)
        if permission.decision == "allow":
            return PermissionResultAllow()
        if permission.decision == "defer":
            self.deferred = self.interrupted = True
        return PermissionResultDeny(message=permission.reason or WAITS, interrupt=self.interrupted)

    async def _submit(self, arguments: dict[str, Any]) -> dict[str, Any]:
        refusal = self._runtime.submit(arguments["value"] if is_wrapped(self._session.schema or {}) else arguments)
        self.submitted = not refusal
        text = f"Refused: {refusal}\nCorrect it and submit again." if refusal else "Submitted. End your turn."
        return {"content": [{"type": "text", "text": text}], "is_error": bool(refusal)}

    async def _report(self, arguments: dict[str, Any]) -> dict[str, Any]:
        refusal = self._runtime.report(arguments)
        return {"content": [{"type": "text", "text": report_answer(refusal)}], "is_error": bool(refusal)}


def _deny(reason: str) -> dict[str, Any]:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}
