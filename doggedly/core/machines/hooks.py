"""Calls a state's hooks. A hook that fails allows nothing."""

import re
from collections.abc import Callable
from typing import get_args

from pydantic import BaseModel

from doggedly.core.bundles.error_location import blame
from doggedly.core.machines.definition import Allow, Ask, Deny, Hooks, ToolCall
from doggedly.core.text import bounded, headline
from doggedly.model.payloads.machines import HookAnswer, HookCall, HookKind


def kinds(hooks: Hooks | None) -> list[HookKind]:
    return [kind for kind in get_args(HookKind) if getattr(hooks, kind, None)]


def consult(hooks: Hooks, data: Callable[[], BaseModel], call: HookCall) -> HookAnswer:
    try:
        if not re.fullmatch(hooks.tools, call.tool):
            return HookAnswer()
        returned = getattr(hooks, call.kind)(data(), ToolCall(call.tool, call.arguments, call.output, call.failed))
    except BaseException as error:
        return HookAnswer(action="broken", text=f"the {call.kind} hook failed: {blame(error)}")
    match returned:
        case None:
            return HookAnswer()
        case str() if call.kind == "after_tool":
            return HookAnswer(text=bounded(returned, 20_000))
        case Allow() if call.kind != "after_tool":
            return HookAnswer(action="allow")
        case Deny() | Ask() if call.kind != "after_tool":
            return HookAnswer(
                action="deny" if isinstance(returned, Deny) else "ask", text=bounded(str(returned.reason), 4000)
            )
    return HookAnswer(action="broken", text=f"{hooks.where}: the {call.kind} hook returned {headline(repr(returned))}")


def on_message(hooks: Hooks | None, data: Callable[[], BaseModel], text: str) -> str | Deny:
    """What the agent is to be told of a person's words, or why it is not."""
    if not (hooks and hooks.owner_message):
        return text
    try:
        returned = hooks.owner_message(data(), text)
    except Exception as error:
        return Deny(f"the owner_message hook failed: {blame(error)}")
    if returned is None or isinstance(returned, str):
        return f"{text}\n\n{returned}" if returned else text
    return (
        returned if isinstance(returned, Deny) else Deny(f"the owner_message hook returned {headline(repr(returned))}")
    )
