"""One run of Codex, from the start of its process to an ending."""

import asyncio
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from doggedly.activities.agents.codex import home, items, launch, settings, thread
from doggedly.activities.agents.codex.own_settings import Limits
from doggedly.activities.agents.codex.permissions import PermissionBridge
from doggedly.activities.agents.codex.rpc import Client, Json, RefusedError
from doggedly.activities.agents.codex.usage import UsageTracker
from doggedly.activities.agents.common.endings import early_exit
from doggedly.activities.agents.common.limits import MAX_TEXT_CHARS, clip
from doggedly.activities.agents.common.settings import effort, read_extra
from doggedly.activities.agents.protocol import CARRY_ON, Runtime, Session
from doggedly.model.agents import Ending
from doggedly.workspace import files

LOG_IN = "Log in with `codex login`, or set CODEX_API_KEY."
INTERRUPT_SECONDS = 3
RETRY_SECONDS = 60
"""Codex sits out a `retry-after` of any length without naming it. A long one would pass for a stall."""
STDERR_TAIL_BYTES = 4000


class Conversation:
    def __init__(self, session: Session, runtime: Runtime, limits: Limits) -> None:
        self._limits = limits
        self._session, self._runtime = session, runtime
        self._extra = read_extra(settings.CodexExtra, session.spec)
        self._permissions = PermissionBridge(session, runtime, self._steer_turn, limits)
        self._usage = UsageTracker(runtime, self._extra.prices)
        self._thread = ""
        self._turns: dict[str, str | None] = {}
        """The turn that each thread is in. Sub-agents have threads of their own."""
        self._ended: asyncio.Queue[Json] = asyncio.Queue()
        self._questions: asyncio.Queue[tuple[str, Json]] = asyncio.Queue()
        self._unsent: list[str] = []
        self._steering = asyncio.Lock()
        self._text = ""
        self._retried = self._subscribed = False
        self._giving_up: asyncio.TimerHandle | None = None
        self._resets_at: dict[str | None, float | None] = {}

    async def run(self) -> Ending:
        self._session.scratch.mkdir(parents=True, exist_ok=True)
        log = self._session.scratch / "codex.log"
        try:
            child = await launch.spawn(self._session, self._extra, log)
        except OSError as error:
            return Ending(kind="errored", detail=f"Could not start Codex: {error}")
        client = self._client = Client(child, self._notice, self._permissions.request)
        driving = asyncio.create_task(self._drive())
        helpers = [client.answering, asyncio.create_task(self._steer()), asyncio.create_task(self._ask())]
        try:
            ends: list[asyncio.Future[Any]] = [driving, self._permissions.deferred, client.reading, *helpers]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            if self._permissions.deferred.done():
                return Ending(kind="deferred", detail="A tool call waits for a person.")
            if driving.done():
                return driving.result()
            for helper in filter(asyncio.Task.done, helpers):
                helper.result()
            return early_exit(
                "Codex", client.reading.result(), files.tail(log, STDERR_TAIL_BYTES).decode(errors="replace")
            )
        except RefusedError as error:
            return Ending(kind="errored", detail=clip(f"Codex refused to start: {error}", 4000))
        finally:
            for task in (driving, *helpers):
                task.cancel()
            interrupting = asyncio.create_task(self._interrupt_all())
            try:
                await asyncio.wait(
                    [interrupting, client.reading], timeout=INTERRUPT_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
            finally:
                interrupting.cancel()
                await client.close()
                self._usage.finish()

    async def _drive(self) -> Ending:
        session, call = self._session, self._client.call
        about = {"name": "doggedly", "version": version("doggedly")}
        await call("initialize", clientInfo=about, capabilities={"experimentalApi": True})
        self._client.send(method="initialized")
        own = (await call("config/read"))["config"]
        login = await call("getAuthStatus")  # `account/read` would go to the network.
        if key := home.key_variable(session.env) if login["requiresOpenaiAuth"] else None:
            await call("account/login/start", type="apiKey", apiKey=session.env[key])
        elif login["requiresOpenaiAuth"] and not login["authMethod"]:
            return Ending(kind="key_refused", detail=f"Codex has no login. {LOG_IN}")
        self._subscribed = not key and login["authMethod"] == "chatgpt"
        if self._extra.sandbox != "danger-full-access":
            tried = await call("command/exec", command=["/bin/sh", "-c", ":"], sandboxPolicy={"type": "readOnly"})
            if tried["exitCode"] and session.venue.confined and not (self._limits.unreadable or _is_offline(own)):
                # Its sandbox does not start within ours, which holds all the same.
                self._extra = self._extra.model_copy(update={"sandbox": "danger-full-access"})
            elif tried["exitCode"]:
                return Ending(kind="errored", detail=launch.NO_SANDBOX.format(clip(tried["stderr"], 2000)))
        self._permissions.has_sandbox = self._extra.sandbox != "danger-full-access"
        files.make_folder(session.scratch, thread.sealed(session).relative_to(session.scratch))
        servers = settings.servers(session.spec.mcp_config_path)
        resumed = await self._open(thread.parameters(session, self._extra, own, key, servers, self._limits.unreadable))
        messages = [(session.follow_up or CARRY_ON) if resumed else session.prompt]
        if session.schema is not None:
            messages.append(thread.submit_instruction(session.schema))
        while True:
            async with self._steering:
                messages += self._unsent
                self._unsent = []
                began = await call(
                    "turn/start", threadId=self._thread, input=_input(*messages), effort=effort(session.spec)
                )
                self._turns.setdefault(self._thread, began["turn"]["id"])
            turn = await self._ended.get()
            await self._questions.join()
            async with self._steering:
                if turn["status"] != "completed" or not self._unsent:
                    return self._ending(turn)
                messages = []
                del self._turns[self._thread]

    async def _open(self, parameters: Json) -> bool:
        """Opens the thread, and says whether it is the old one."""
        call, old = self._client.call, self._session.conversation
        if resumed := await self._can_resume(old):
            opened = await call(
                "thread/resume", threadId=old, cwd=str(self._session.cwd), excludeTurns=True, **parameters
            )
        else:
            # Given a `cwd`, Codex would enter the lane in the user's settings as trusted, and obey its .codex folder.
            opened = await call(
                "thread/start",
                dynamicTools=thread.tools(self._session),
                experimentalRawEvents=True,
                ephemeral=self._extra.ephemeral,
                **parameters,
            )
        self._thread = self._usage.main = opened["thread"]["id"]
        self._usage.models[self._thread] = opened["model"]
        if resumed and (transcript := opened["thread"].get("path")):
            self._usage.resumed(Path(transcript))
        await self._runtime.conversation(self._thread)
        return resumed

    async def _can_resume(self, thread: str | None) -> bool:
        with suppress(RefusedError):  # Its transcript is gone, or its process was killed before it wrote one.
            return thread is not None and bool(await self._client.call("thread/read", threadId=thread))
        return False

    def _ending(self, turn: Json) -> Ending:
        if turn["status"] == "completed":
            return Ending(text=clip(self._text, MAX_TEXT_CHARS))
        resets_at = max(filter(None, self._resets_at.values()), default=None)
        error = turn.get("error") or {"message": "Codex interrupted its own turn."}
        return items.failure(error, retried=self._retried, resets_at=resets_at, subscribed=self._subscribed)

    async def _steer(self) -> None:
        while True:
            await self._send_message(await self._runtime.next_steer())

    async def _ask(self) -> None:
        """Some models put a question in a message and work on. The answer follows as a steer."""
        while True:
            call, question = await self._questions.get()
            answer = await self._permissions.ask(question["title"], question.get("options") or [], call)
            await self._send_message(f"You asked: {question['title']}\nThe answer is: {answer}")
            self._questions.task_done()

    async def _send_message(self, text: str) -> None:
        async with self._steering:
            if not ((turn := self._turns.get(self._thread)) and await self._steer_turn(self._thread, turn, text)):
                self._unsent.append(text)

    async def _steer_turn(self, thread: str, turn: str, text: str) -> bool:
        with suppress(RefusedError):  # The turn is over.
            await self._client.call("turn/steer", threadId=thread, expectedTurnId=turn, input=_input(text))
            return True
        return False

    async def _interrupt_all(self) -> None:
        """An interrupt leaves the turn's commands running, and a long command outlives even a finished turn."""
        for id, turn in list(self._turns.items()):
            with suppress(RefusedError):
                if turn:
                    await self._client.call("turn/interrupt", threadId=id, turnId=turn)
            with suppress(RefusedError):
                await self._client.call("thread/backgroundTerminals/clean", threadId=id)

    def _notice(self, method: str, params: Json) -> None:
        self._usage.notice(method, params)
        if method.startswith(("item/", "rawResponse")):
            self._runtime.alive()
        if self._giving_up and method.startswith(("item/", "rawResponse", "turn/")):
            self._giving_up.cancel()
        match method:
            case "turn/started":
                self._turns[params["threadId"]] = params["turn"]["id"]
            case "turn/completed":
                self._turns[params["threadId"]] = None
                if params["threadId"] == self._thread:
                    self._ended.put_nowait(params["turn"])
            case "item/started" | "item/completed":
                self._item(params["item"], params["threadId"], done=method == "item/completed")
            case "thread/tokenUsage/updated":
                self._retried = False
            case "account/rateLimits/updated":
                self._resets_at[params["rateLimits"].get("limitId")] = items.resets_at(params["rateLimits"])
            case "error" if params["willRetry"]:
                self._retrying(params["error"], params["threadId"])
            case "error":
                self._runtime.step(items.step("error", {"error": params["error"]["message"]}))
            case "mcpServer/startupStatus/updated" if params["status"] == "failed":
                text = f"The MCP server {params['name']} did not start. {params.get('error') or ''}"
                self._runtime.step(items.step("error", {"error": text}))

    def _retrying(self, error: Json, thread: str) -> None:
        self._retried = True
        if self._giving_up:
            self._giving_up.cancel()
        error = error | {"message": error.get("additionalDetails") or error["message"]}
        turn = {"status": "failed", "error": error}
        if thread == self._thread and self._ending(turn).kind == "rate_limited":
            self._giving_up = asyncio.get_running_loop().call_later(RETRY_SECONDS, self._ended.put_nowait, turn)

    def _item(self, item: Json, thread: str, *, done: bool) -> None:
        for step in items.completed(item) if done else items.started(item):
            self._runtime.step(step)
        if not done:
            self._permissions.running[item["id"]] = item
            return
        self._permissions.running.pop(item["id"], None)
        if item["type"] == "agentMessage" and thread == self._thread:
            self._text = item["text"]
            for index, question in enumerate(item.get("questions") or []):
                self._questions.put_nowait((f"{item['id']}.{index}", question))


def _is_offline(config: Json) -> bool:
    return not config["sandbox_workspace_write"]["network_access"]


def _input(*texts: str) -> list[Json]:
    return [{"type": "text", "text": text} for text in texts]
