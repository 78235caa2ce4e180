"""Answers Codex's requests by putting them to the runtime."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from doggedly.activities.agents.codex import items
from doggedly.activities.agents.codex.own_settings import Limits
from doggedly.activities.agents.codex.rpc import Json
from doggedly.activities.agents.common.submit_tool import report_answer
from doggedly.activities.agents.protocol import Runtime, Session
from doggedly.core.policy import actions_in, caught_by
from doggedly.model.agents import Permission

READ_ONLY = "This session may only read."


class PermissionBridge:
    def __init__(
        self, session: Session, runtime: Runtime, steer_turn: Callable[[str, str, str], Awaitable[bool]], limits: Limits
    ) -> None:
        """`steer_turn` puts a text into a thread's turn."""
        self._session, self._runtime, self._steer_turn = session, runtime, steer_turn
        self._limits = limits
        self.has_sandbox = True
        """Whether Codex's own sandbox is on, which keeps the commands of a session that may only read from writing."""
        self.running: dict[str, Json] = {}
        """The items that have started, by id. A request to approve a patch holds only the id."""
        self.deferred: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def request(self, method: str, params: Json) -> Json | None:
        match method:
            case "item/commandExecution/requestApproval":
                decision = await self._decide(params, *self._command(params))
                if decision == "accept" and (reason := params.get("reason")):
                    self._runtime.step(items.step("system", {"text": f"Codex asked to leave its sandbox: {reason}"}))
                return {"decision": decision}
            case "item/fileChange/requestApproval":
                _, arguments = items.call(self.running.get(params["itemId"], {"type": None})) or ("", {})
                return {"decision": await self._decide(params, "apply_patch", arguments)}
            case "mcpServer/elicitation/request":
                return {"action": await self._mcp(params)}
            case "item/permissions/requestApproval":
                return {"permissions": {}}  # A grant for the whole turn would widen calls that nobody has seen.
            case "item/tool/requestUserInput":
                return {"answers": {q["id"]: await self._question(q, params["itemId"]) for q in params["questions"]}}
            case "item/tool/call" if params["tool"] == "report":
                refusal = self._runtime.report(params["arguments"])
                return {"success": not refusal, "contentItems": [{"type": "inputText", "text": report_answer(refusal)}]}
            case "item/tool/call":
                refusal = self._submit(params["arguments"])
                # The model is not shown `success`.
                text = f"Error: {refusal}" if refusal else "Submitted. End your turn."
                return {"success": not refusal, "contentItems": [{"type": "inputText", "text": text}]}
        return None

    async def ask(self, question: str, choices: list[str], call: str, **options: Any) -> str:
        answer = await self._runtime.ask(question, choices, call, **options)
        return await self._defer() if answer is None else answer

    def _command(self, params: Json) -> tuple[str, Json]:
        if network := params.get("networkApprovalContext"):
            return "WebFetch", {"url": network["host"]}
        arguments = {"command": items.script(params["command"])} if params.get("command") else {}
        if params.get("cwd") not in (None, str(self._session.cwd)):
            arguments["cwd"] = params["cwd"]
        if params.get("reason"):
            arguments["description"] = params["reason"]
        return "Bash", arguments

    async def _mcp(self, params: Json) -> str:
        meta = params.get("_meta") or {}
        if meta.get("codex_approval_kind") != "mcp_tool_call":
            return "decline"  # A server's own form, which nobody is there to fill in.
        tool = f"mcp__{params['serverName']}__{meta['tool_name']}"
        return await self._decide(params, tool, meta.get("tool_params") or {})

    async def _decide(self, params: Json, tool: str, arguments: Json) -> str:
        if tool == "apply_patch" and self._session.access == "read":  # An accepted patch passes any sandbox.
            permission = Permission(decision="deny", reason=READ_ONLY)
        elif rule := await self._caught(self._limits.deny, tool, arguments):
            permission = Permission(decision="deny", reason=f"The rule {rule} of Codex's settings denies this call.")
        else:
            rule = await self._caught(self._limits.ask, tool, arguments)
            ask = f"The rule {rule} of Codex's settings asks first." if rule else ""
            permission = await self._runtime.permit(tool, arguments, params.get("itemId") or tool, ask=ask)
        if permission.decision == "defer":
            await self._defer()
        if permission.decision == "allow" and await self._could_write_unchecked(tool, arguments):
            permission = Permission(decision="deny", reason=READ_ONLY)
        if permission.decision == "allow":
            return "accept"
        # A decision has no field for its reason.
        await self._steer_turn(
            params["threadId"], params["turnId"], f"Your {tool} call was denied. {permission.reason}"
        )
        return "decline"

    async def _could_write_unchecked(self, tool: str, arguments: Json) -> bool:
        if self._session.access != "read" or self.has_sandbox or tool != "Bash":
            return False
        actions = await asyncio.to_thread(actions_in, tool, arguments, self._session.place)
        return actions is None or not all(action.reads_only for action in actions)

    async def _caught(self, rules: list[str], tool: str, arguments: Json) -> str | None:
        caught = (rule for rule in rules if caught_by(rule, tool, arguments, self._session.place))
        return await asyncio.to_thread(next, caught, None) if rules else None

    async def _question(self, question: Json, call: str) -> Json:
        options = {option["label"]: option.get("description") or "" for option in question.get("options") or []}
        id, secret = f"{call}.{question['id']}", bool(question.get("isSecret"))
        return {
            "answers": [await self.ask(question["question"], list(options), id, secret=secret, descriptions=options)]
        }

    async def _defer(self) -> NoReturn:
        """Leaves this request and all later ones unanswered, until the turn is interrupted."""
        if not self.deferred.done():
            self.deferred.set_result(None)
        while True:
            await asyncio.Future()

    def _submit(self, arguments: object) -> str | None:
        if self._session.schema is None:
            return "No result is asked for now. Answer in a message."
        try:
            value = json.loads(arguments["json"] if isinstance(arguments, dict) else "")
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            return f"The argument `json` must be a string that holds the result as JSON ({error}). Submit again."
        refusal = self._runtime.submit(value)
        return refusal and f"{refusal}\nCorrect it and submit again."
