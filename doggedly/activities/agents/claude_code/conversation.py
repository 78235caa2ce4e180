"""One run of Claude Code, from the start of its process to an ending."""

import asyncio
import uuid
from typing import Any

from claude_agent_sdk import ClaudeSDKClient

from doggedly.activities.agents.claude_code import frames, launch, user_files
from doggedly.activities.agents.claude_code.background import Background
from doggedly.activities.agents.claude_code.config import Config
from doggedly.activities.agents.claude_code.frames import Frame
from doggedly.activities.agents.claude_code.permissions import PermissionBridge
from doggedly.activities.agents.claude_code.process import Process
from doggedly.activities.agents.claude_code.settings import ClaudeExtra
from doggedly.activities.agents.claude_code.tools import Toolset
from doggedly.activities.agents.claude_code.usage import UsageTracker
from doggedly.activities.agents.common.endings import early_exit
from doggedly.activities.agents.common.settings import read_extra
from doggedly.activities.agents.protocol import CARRY_ON, Runtime, Session
from doggedly.model.agents import Ending, Step
from doggedly.model.errors import SetupError

SUBAGENT_TASKS = ("local_agent", "local_workflow")
WEB_TOOLS = ("WebSearch", "WebFetch")
SIGNS_OF_LIFE = ("stream_event", "assistant", "user", "tool_progress", "result")
"""Other frames, such as the receipt for a nudge, come from a process whose model hangs too."""
EXIT_SECONDS = 1


async def converse(session: Session, runtime: Runtime) -> Ending:
    if session.usd_left is not None and session.usd_left <= 0:
        return Ending(kind="over_budget", detail="Nothing is left of the budget.")
    resumed = session.conversation if await asyncio.to_thread(launch.can_resume, session) else None
    conversation = resumed or str(uuid.uuid4())
    await runtime.conversation(conversation)
    extra = read_extra(ClaudeExtra, session.spec)
    configuration = await asyncio.to_thread(launch.configure, session, extra)
    try:
        ending = await _Conversation(session, runtime, configuration, conversation, resume=resumed is not None).run()
    finally:
        launch.clean_up(session)
    if ending.kind in ("key_refused", "account_empty"):
        user_files.forget_login(session.settings_files)
    return ending


class _Conversation:
    def __init__(
        self, session: Session, runtime: Runtime, configuration: Config, conversation: str, *, resume: bool
    ) -> None:
        self._session, self._runtime, self._id, self._resume = session, runtime, conversation, resume
        self._extra = read_extra(ClaudeExtra, session.spec)
        self._config = configuration
        self._background = Background(runtime, session.seconds_left)
        self._permissions = PermissionBridge(session, runtime, self._extra.permission_mode, configuration)
        self._usage = UsageTracker(runtime, self._extra.prices, launch.projects(session), conversation)
        self._ended: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._last: Ending | None = None
        self._unanswered: set[str] = set()
        self._subagents: set[str] = set()
        self._web_calls: set[str] = set()
        self._idle = False
        self._call_ended = asyncio.Event()
        self._error: str | None = None
        self._resets_at: float | None = None
        self._live_cost = False

    async def run(self) -> Ending:
        session = self._session
        argv = launch.command(session, self._extra, self._config, self._id, resume=self._resume)
        try:
            launched = session.launch(argv, launch.environment(session, self._config))
            self._process = await Process.start(
                launched.argv, session.cwd, launched.env, session.scratch / "claude.log", self._frame
            )
        except OSError as error:
            return Ending(kind="errored", detail=f"Could not start Claude Code: {error}")
        client = ClaudeSDKClient(self._permissions.options(), self._process)
        driving = asyncio.create_task(self._drive(client))
        waiting = asyncio.create_task(self._wait_for_background())
        try:
            ends: list[asyncio.Future[Any]] = [self._ended, self._process.reading, driving, waiting]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            if self._ended.done():
                return self._ended.result()
            for task in (self._process.reading, driving, waiting):
                if task.done():
                    task.result()
            return early_exit("Claude Code", self._process.exit_code or 0, self._process.stderr_tail())
        finally:
            driving.cancel()
            waiting.cancel()
            try:
                if not (self._ended.done() or self._process.reading.done()):  # No result will bring the totals.
                    ends = [self._ask_totals(), self._process.reading]
                    await asyncio.wait(ends, timeout=EXIT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                await self._process.stop(grace_seconds=EXIT_SECONDS if self._ended.done() else 0)
            finally:
                self._usage.finish()
                await asyncio.gather(driving, waiting, return_exceptions=True)
                await client.disconnect()

    async def _drive(self, client: ClaudeSDKClient) -> None:
        await client.connect()
        await self._require_settings()
        usage = await self._process.request(subtype="get_usage", skip_behaviors=True)
        self._usage.baseline = usage.get("session", {}).get("model_usage") if self._resume else {}
        # With a subscription this request also asks the provider about its limits, so it is not repeated then.
        self._live_cost = usage.get("rate_limits_available") is False
        self._usage.context_window = self._extra.context_window or (
            await self._process.request(subtype="get_context_usage", detail="summary")
        ).get("maxTokens")
        self._permissions.open.set()
        about = await client.get_server_info() or {}
        deferred = about.get("resumes_deferred_tool")
        known = [agent["name"] for agent in about.get("agents", [])]
        if (name := self._extra.subagent) and name not in known:  # Claude Code would go on without it.
            self._end(Ending(kind="errored", detail=f"There is no sub-agent {name!r}. Choose from {', '.join(known)}."))
        elif not self._resume:
            self._send_message(self._session.prompt)
        elif not deferred:
            self._send_message(self._session.follow_up or CARRY_ON)
        else:
            # The model gets the call's result and no message. A queued one would make Claude Code drop a deferred call.
            await self._call_ended.wait()
        while True:
            self._send_message(await self._runtime.next_steer())

    async def _require_settings(self) -> None:
        """For one bad value Claude Code drops all that it was given, the deny rules and the login too."""
        loaded = await self._process.request(subtype="get_settings")
        if loaded and not loaded["effective"].get("disableSkillShellExecution"):
            faults = "; ".join(f"{error.get('path')}: {error.get('message')}" for error in loaded.get("errors") or [])
            where = user_files.config_dir(self._session.settings_files.env) / "settings.json"
            raise SetupError(
                f"Claude Code refuses its settings ({faults}). Correct {where}, or the file in .claude that has this "
                "value."
            )

    async def _wait_for_background(self) -> None:
        answer: Ending | None = None

        def remind(text: str) -> None:
            nonlocal answer
            answer = self._last
            self._send_message(text)

        await self._background.wait(self._is_idle, remind)
        self._end(answer or self._last)

    def _is_idle(self) -> bool:
        """A steer or a sub-agent's report starts another turn."""
        return self._last is not None and self._idle and not self._unanswered and not self._subagents

    def _end(self, ending: Ending | None) -> None:
        if ending and not self._ended.done():
            self._ended.set_result(ending)

    def _send_message(self, text: str) -> None:
        key = str(uuid.uuid4())
        self._unanswered.add(key)
        # `client_composed` keeps a leading / from running as a command, and an @path from being read.
        message = {"role": "user", "content": text}
        self._process.send({"type": "user", "uuid": key, "client_composed": True, "message": message})

    def _frame(self, frame: Frame) -> None:
        if frame.get("type") in SIGNS_OF_LIFE:
            self._runtime.alive()
        for step in frames.steps(frame):
            self._runtime.step(step)
        match frame.get("type"):
            case "stream_event" | "assistant" | "user":
                self._message(frame)
            case "control_request":
                self._permissions.request(frame["request"])
            case "system":
                self._system(frame)
            case "rate_limit_event":
                limit = frame["rate_limit_info"]
                self._resets_at = limit.get("resetsAt") if limit["status"] == "rejected" else None
            case "command_lifecycle" if frame["state"] in ("completed", "cancelled", "discarded"):
                self._unanswered.discard(frame["command_uuid"])
            case "result":
                self._usage.totals(frame.get("modelUsage") or {})
                self._unanswered.difference_update(frame.get("user_message_uuids") or [])
                self._last = self._ending(frame)
        done = self._is_idle() and (self._permissions.submitted or not self._background.commands)
        if self._last and (done or self._last.kind != "completed"):
            self._end(self._last)

    def _ending(self, result: Frame) -> Ending:
        if self._permissions.interrupted:
            return Ending(kind="deferred", detail="A tool call waits for a person.")
        ending = frames.ending(result, self._error, self._resets_at)
        if ending.kind == "deferred" and not self._permissions.deferred:
            return Ending(
                kind="errored", detail="A hook deferred a call, which nothing here would resume. Let it `ask`."
            )
        return ending

    def _message(self, frame: Frame) -> None:
        self._follow_web_calls(frame)
        if frame.get("parent_tool_use_id"):
            if frame["type"] != "stream_event":
                self._usage.read_subagents()
                self._ask_cost()
        elif frame["type"] == "stream_event":
            self._usage.stream(frame["event"])
            self._permissions.stream(frame["event"])
            if frame["event"]["type"] == "message_stop":
                self._ask_cost()
        elif frame["type"] == "user":
            self._call_ended.set()
        elif frame["type"] == "assistant":
            self._error = frame.get("error")
            if frame["message"].get("stop_reason"):
                self._usage.whole(frame["message"])
                self._permissions.whole(frames.blocks(frame))

    def _ask_cost(self) -> None:
        """Without this the dollars would come only with the result, which a stopped session never reaches."""
        if self._live_cost and self._usage.has_unpriced:
            self._ask_totals()

    def _ask_totals(self) -> asyncio.Future[Frame]:
        asked = self._process.request(subtype="get_usage", skip_behaviors=True)
        asked.add_done_callback(lambda _: self._usage.totals(asked.result().get("session", {}).get("model_usage", {})))
        return asked

    def _follow_web_calls(self, frame: Frame) -> None:
        """These tools call a model themselves, which no frame reports."""
        for block in frames.blocks(frame):
            if block["type"] == "tool_use" and block["name"] in WEB_TOOLS:
                self._web_calls.add(block["id"])
            elif block.get("tool_use_id") in self._web_calls:
                self._ask_totals()

    def _system(self, frame: Frame) -> None:
        match frame.get("subtype"):
            case "session_state_changed":
                self._idle = frame["state"] == "idle"
            case "background_tasks_changed":
                self._subagents = {task["task_id"] for task in frame["tasks"] if task["task_type"] in SUBAGENT_TASKS}
                finished = self._background.commands.keys() - {task["task_id"] for task in frame["tasks"]}
                self._background.changed(frame["tasks"])
                self._idle = self._idle and not self._subagents and not finished  # Its result starts another turn.
            case "compact_boundary":
                self._ask_totals()
            case "task_notification":
                self._usage.read_subagents()
            case "init" if self._last is None:
                offered = {"Agent" if name == "Task" else name for name in frame["tools"]}
                for name in set(Toolset.of(self._session).built_in) - offered:
                    text = f"agent.allowed_tools: Claude Code offers no tool {name!r}."
                    self._runtime.step(Step(type="error", content={"error": text}))
