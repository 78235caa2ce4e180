"""Runs a machine state's hooks on a session's tool calls. Hooks are workflow code, so each call is a query."""

import asyncio
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.client import WorkflowQueryFailedError
from temporalio.service import RPCError

from doggedly.core.sessions.own_tools import is_own_tool
from doggedly.core.text import bounded
from doggedly.model.agents import Step
from doggedly.model.payloads.machines import HookAnswer, HookCall, HookKind, Visit

_MAX_BYTES = 1_000_000


class StateHooks:
    def __init__(self, visit: Visit | None) -> None:
        self._visit = visit
        self._open: dict[str | None, Step] = {}
        self.ended: asyncio.Queue[tuple[Step, Step]] = asyncio.Queue()
        """Calls with their results, which the `after_tool` hook has yet to see."""

    def see(self, step: Step) -> None:
        if not (self._visit and "after_tool" in self._visit.hooks):
            return
        if step.type == "tool_call":
            self._open[step.call_id] = step
        elif step.type == "observation" and (call := self._open.pop(step.call_id, None)):
            self.ended.put_nowait((call, step))

    async def after(self, call: Step, result: Step) -> HookAnswer:
        arguments = given if isinstance(given := call.content.get("input"), dict) else call.content
        output, failed = str(result.content.get("output", "")), bool(result.content.get("is_error"))
        return await self.ask("after_tool", call.tool_name or "", arguments, output, failed)

    async def ask(
        self, kind: HookKind, tool: str, arguments: dict[str, Any], output: str = "", failed: bool = False
    ) -> HookAnswer:
        """Queries a hook, and retries for as long as no worker answers."""
        if not (self._visit and kind in self._visit.hooks) or is_own_tool(tool):
            return HookAnswer()
        arguments = bounded(arguments, _MAX_BYTES)
        call = HookCall(
            machine=self._visit.machine, kind=kind, tool=tool, arguments=arguments, output=output, failed=failed
        )
        if len(call.model_dump_json().encode()) >= _MAX_BYTES:
            return HookAnswer(action="deny", text="The call is too large for the state's hook to read. Split it.")
        handle = activity.client().get_workflow_handle(activity.info().workflow_id or "")
        while True:
            try:
                return HookAnswer.model_validate(await handle.query("hook", call, rpc_timeout=timedelta(seconds=15)))
            except WorkflowQueryFailedError as error:
                return HookAnswer(action="broken", text=f"the {kind} hook failed: {error}")
            except RPCError:
                await asyncio.sleep(0.5)
