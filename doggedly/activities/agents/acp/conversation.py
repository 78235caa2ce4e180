"""One run of an ACP agent, from the start of its process to an ending."""

import asyncio
import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from acp import RequestError
from acp.connection import Connection

from doggedly.activities.agents.acp import calls, process
from doggedly.activities.agents.acp.calls import Json
from doggedly.activities.agents.acp.dialect import Dialect
from doggedly.activities.agents.acp.permissions import PermissionBridge
from doggedly.activities.agents.acp.session_setup import open_conversation
from doggedly.activities.agents.acp.submit_server import serving
from doggedly.activities.agents.acp.transcript import Transcript
from doggedly.activities.agents.common.endings import early_exit, provider_failure
from doggedly.activities.agents.protocol import CARRY_ON
from doggedly.model.agents import Ending
from doggedly.model.errors import SetupError

GO_ON = "Carry on with the work, if any is left."
SUBMIT_INSTRUCTION = (
    "Hand in your result by calling the submit tool of the doggedly server. One that is only written out is lost."
)
SETTLE_SECONDS = 10
DEFERRED = Ending(kind="deferred", detail="A tool call waits for a person.")
BY_STOP_REASON = {
    "max_tokens": Ending(kind="context_full", detail="the agent reached its limit of tokens"),
    "max_turn_requests": Ending(kind="session_limit", detail="the agent reached its limit of model calls"),
}


async def converse(command: list[str], dialect: Dialect) -> Ending:
    session = dialect.session
    # A container sees the scratch folder. Elsewhere there is a socket, for whose address that path may be too long.
    parent = session.scratch if session.venue.isolated else None
    with tempfile.TemporaryDirectory(prefix="doggedly-", dir=parent, ignore_cleanup_errors=True) as private:
        async with serving(Path(private), session, dialect.runtime) as ours:
            dialect.servers |= ours
            try:
                arguments, env = dialect.launch(Path(private))
                child = await process.spawn(session, [*command, *arguments], env)
            except (OSError, SetupError) as error:
                return Ending(kind="errored", detail=f"Could not start {command[0]}: {error}")
            return await _Conversation(dialect, child).run()


class _Conversation:
    def __init__(self, dialect: Dialect, child: asyncio.subprocess.Process) -> None:
        assert child.stdin
        self._dialect, self._session, self._runtime, self._child = dialect, dialect.session, dialect.runtime, child
        self._transcript = Transcript(dialect)
        self._permissions = PermissionBridge(dialect, self._transcript)
        self._connection = Connection(self._handle, child.stdin, child.stdout)
        self._ended: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._one_request = asyncio.Lock()
        self._deferred = asyncio.Event()
        self._steers: list[str] = []
        self._in_turn = self._cancelled = False

    async def run(self) -> Ending:
        tasks = [
            asyncio.create_task(work)
            for work in (self._drive(), self._collect_steers(), self._await_deferral(), self._await_exit())
        ]
        try:
            done, _ = await asyncio.wait([self._ended, *tasks], return_when=asyncio.FIRST_COMPLETED)
            ending = (self._ended if self._ended.done() else done.pop()).result()
            return DEFERRED if self._deferred.is_set() else ending
        finally:
            self._transcript.flush()
            for task in tasks:
                task.cancel()
            try:
                await process.stop(self._child)
            finally:
                if self._in_turn:
                    self._dialect.turn_ended({})
                await asyncio.gather(*tasks, self._connection.close(), return_exceptions=True)

    async def _drive(self) -> Ending:
        session, dialect = self._session, self._dialect
        try:
            conversation = await open_conversation(self._connection, dialect)
            await self._runtime.conversation(conversation)
            dialect.opened(conversation)
            text = (session.follow_up or CARRY_ON) if conversation == session.conversation else session.prompt
            return await self._turns(text if session.schema is None else f"{text}\n\n{SUBMIT_INSTRUCTION}")
        except SetupError as error:
            return Ending(kind="errored", detail=str(error))
        except RequestError as error:
            ending = dialect.failure(error.code) or Ending(kind="errored")
            said = f"{error} {json.dumps(error.data) if error.data else ''}".strip()
            return provider_failure(ending.kind, ending.detail or said)
        except ConnectionError:
            await process.await_exit(self._child)
            return self._early_exit()

    async def _turns(self, text: str) -> Ending:
        while True:
            reason = await self._turn(text)
            if self._deferred.is_set():
                return DEFERRED
            if ending := self._dialect.failure(None) or BY_STOP_REASON.get(reason):
                return ending
            if not (messages := [*self._permissions.denials, *self._steers]):
                break
            text = "\n\n".join([*messages, GO_ON])
            self._permissions.denials.clear()
            self._steers.clear()
        if reason != "end_turn":
            return Ending(kind="errored", text=self._transcript.answer, detail=f"The agent stopped: {reason}.")
        return Ending(text=self._transcript.answer)

    async def _turn(self, text: str) -> str:
        if text.lstrip().startswith("/"):  # The agent would run it as one of its own commands.
            text = f"The message is:\n{text}"
        self._transcript.open.clear()
        self._transcript.answer = ""
        self._in_turn = True
        self._cancelled = False
        prompt = {"sessionId": self._dialect.conversation, "prompt": [{"type": "text", "text": text}]}
        response = await self._connection.send_request("session/prompt", prompt) or {}
        self._in_turn = False
        self._transcript.flush()
        self._dialect.turn_ended(response)
        return str(response.get("stopReason"))

    async def _collect_steers(self) -> Ending:
        while True:
            self._steers.append(await self._runtime.next_steer())

    async def _await_deferral(self) -> Ending:
        """Gives the agent the time to record that a deferred call did not run."""
        await self._deferred.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(SETTLE_SECONDS):
                while (self._dialect.interruptible and self._transcript.open) or not self._dialect.is_saved():
                    await asyncio.sleep(process.POLL_SECONDS)
        return DEFERRED

    async def _await_exit(self) -> Ending:
        await process.exited(self._child)
        await asyncio.sleep(process.EXIT_SECONDS)  # Its last messages may still be in the pipe.
        return self._early_exit()

    def _early_exit(self) -> Ending:
        stderr = process.stderr_tail(self._session)
        return early_exit("The agent", self._dialect.exit_code(self._child.returncode, stderr), stderr)

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if method == "session/request_permission":
            async with self._one_request:
                return calls.outcome(params["options"], await self._answer(params["toolCall"]))
        if method == "session/update":
            await self._update(params)
        elif not is_notification:
            raise RequestError.method_not_found(method)
        return None

    async def _update(self, notification: Json) -> None:
        self._dialect.notice(notification)
        if not self._in_turn or not (call := self._transcript.take(notification["update"])):
            return  # Outside a turn an agent only replays its history.
        if self._permissions.is_breach(call) and not self._ended.done():
            detail = "The agent made a change without asking, so it cannot be held to read access or allowed_tools."
            self._ended.set_result(Ending(kind="errored", detail=detail))
        elif self._steers and not self._transcript.open:
            await self._interrupt()  # ACP has no message within a turn, and here no call is lost.

    async def _answer(self, request: Json) -> str:
        """The kind of option to choose."""
        if self._cancelled or self._deferred.is_set() or not self._in_turn:
            return "cancelled"
        try:
            decision = await self._permissions.decide(request)
        except Exception as error:
            if not self._ended.done():
                self._ended.set_exception(error)
            return "cancelled"
        if decision == "defer":
            self._deferred.set()
            await self._interrupt()
        return {"allow": "allow_once", "deny": "reject_once", "defer": "cancelled"}[decision]

    async def _interrupt(self) -> None:
        if self._dialect.interruptible and not self._cancelled:
            self._cancelled = True
            await self._connection.send_notification("session/cancel", {"sessionId": self._dialect.conversation})
