"""The behaviour that differs between ACP agents. The base class follows the protocol, and a preset overrides it."""

import json
import uuid
from pathlib import Path
from typing import Any

from doggedly.activities.agents.acp import calls
from doggedly.activities.agents.acp.calls import Act, Call, Json
from doggedly.activities.agents.acp.settings import Extra, Server
from doggedly.activities.agents.common.endings import BY_STATUS
from doggedly.activities.agents.common.prices import price
from doggedly.activities.agents.common.settings import effort
from doggedly.activities.agents.protocol import Runtime, Session
from doggedly.host.files import write_private
from doggedly.model.agents import Ending, EndingKind, Usage

AUTH_REQUIRED = -32000
_BY_CODE: dict[int, EndingKind] = {AUTH_REQUIRED: "key_refused", **BY_STATUS}
"""ACP has no code for a rate limit. Gemini CLI gives the HTTP status as the code."""
NO_SUBAGENTS = "A sub-agent's calls cannot be checked. Do the work yourself."


class Dialect:
    """The agent-specific part of one session."""

    interruptible = True
    """Whether a turn can be cancelled between two tool calls and then taken up again."""

    def __init__(self, session: Session, runtime: Runtime, extra: Extra, servers: dict[str, Server]) -> None:
        self.session, self.runtime, self.extra, self.servers = session, runtime, extra, servers
        self.home = Path(session.env.get("HOME") or Path.home())
        self.conversation = ""
        self._dollars: float | None = 0.0
        self._priced = False

    def launch(self, private: Path) -> tuple[list[str], dict[str, str]]:
        """The arguments to add, and the whole environment. `private` is a folder that goes when the session ends."""
        return [], dict(self.session.env)

    def wire_servers(self) -> list[Json]:
        return [server.on_wire(name) for name, server in self.servers.items()]

    def choices(self) -> dict[str, str | None]:
        """The value to select in the session's option of each category."""
        return {"model": self.session.spec.model, "thought_level": effort(self.session.spec)}

    def resumed_at_launch(self) -> bool | None:
        """Whether the command line carries on the conversation. None leaves that to `session/load`."""
        return None

    def opened(self, conversation: str) -> None:
        self.conversation = conversation
        if conversation == self.session.conversation and not self._dollars:
            self._dollars = None  # The agent has not said what the earlier turns cost.

    def is_noise(self, update: Json) -> bool:
        """Whether a piece of text is the program's own, and not the model's."""
        return False

    def is_complete(self, call: Call) -> bool:
        """Whether the arguments of a call have arrived."""
        return True

    def acts(self, call: Call, request: Json) -> list[Act] | None:
        """The calls that a permission request is about. None means that they cannot be told."""
        fields = {key: value for key, value in request.items() if value is not None} | call.fields
        asked, told = request.get("rawInput"), call.fields.get("rawInput")
        if isinstance(asked, dict) and isinstance(told, dict) and "command" in asked:
            fields["rawInput"] = told | {"command": asked["command"]}
        return [calls.act(call.id, fields, self.servers)]

    def is_saved(self) -> bool:
        """Whether the agent has saved its state after a deferred call, so that it can be ended and resumed."""
        return True

    def refusal(self, act: Act) -> str | None:
        """Why this agent may never make the call."""
        return None

    def question(self, act: Act) -> str:
        """Why the agent's own settings want a person to approve the call, if they do."""
        return ""

    def notice(self, notification: Json) -> None:
        """Takes the usage from a notification. Until the conversation is open, it is that of earlier sessions."""
        cost = notification["update"].get("cost") or {}
        if cost.get("currency") == "USD" and (total := cost["amount"]) > (self._dollars or 0):
            if self.conversation and self._dollars is not None:
                self.report(Usage(usd=total - self._dollars))
                self._priced = True
            self._dollars = total

    def turn_ended(self, response: Json) -> None:
        counts = response.get("usage") or {}
        usage = Usage(
            input_tokens=counts.get("inputTokens") or 0,
            output_tokens=counts.get("outputTokens") or 0,
            cache_read_tokens=counts.get("cachedReadTokens") or 0,
            cache_write_tokens=counts.get("cachedWriteTokens") or 0,
            usd=0.0 if self._priced else None,
        )
        self._priced = False
        self.report(usage)

    def failure(self, code: int | None) -> Ending | None:
        """What went wrong in the last turn, from structured fields. `code` is that of a JSON-RPC error."""
        kind = _BY_CODE.get(code or 0)
        return Ending(kind=kind) if kind else None

    def exit_code(self, code: int | None, stderr: str) -> int | None:
        """The exit code of the agent itself, which a launcher may hide."""
        return code

    def report(self, usage: Usage, model: str | None = None, call: str = "", window: int | None = None) -> None:
        model = model or self.session.spec.model
        if usage.usd is None and model and usage.context_tokens:
            usage = usage.model_copy(update={"usd": price(model.rpartition("/")[2], usage, self.extra.prices)})
        self.runtime.usage(call or uuid.uuid4().hex, usage, model=model, context_window=window)


def write_json(path: Path, value: Any) -> Path:
    write_private(path, json.dumps(value).encode(), durable=False)
    return path
