"""The Claude Code process, as the SDK's transport.

The SDK's own transport merges in the worker's environment and hides the process. This one leaves the SDK the control
protocol (hooks and the submit tool), and hands every frame to the driver in the order in which it was written.
"""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_agent_sdk import Transport

from doggedly.host.children import record_child
from doggedly.host.sandbox.signals import terminate
from doggedly.workspace import files

Frame = dict[str, Any]

MAX_FRAME_BYTES = 256 * 2**20
STDERR_TAIL_BYTES = 4000
ANSWER_SECONDS = 20


class Process(Transport):
    def __init__(self, child: asyncio.subprocess.Process, stderr: Path, on_frame: Callable[[Frame], None]) -> None:
        self._child, self._stderr, self._on_frame = child, stderr, on_frame
        self._control: asyncio.Queue[Frame | None] = asyncio.Queue()
        self._asked: dict[str, asyncio.Future[Frame]] = {}
        self.reading = asyncio.create_task(self._read())
        """Done when the process has exited and all its frames are handled."""

    @classmethod
    async def start(
        cls, argv: list[str], cwd: Path, env: dict[str, str], stderr: Path, on_frame: Callable[[Frame], None]
    ) -> "Process":
        pipe = asyncio.subprocess.PIPE
        with files.create(stderr) as log:
            child = await asyncio.create_subprocess_exec(
                *argv,
                cwd=cwd,
                env=env,
                stdin=pipe,
                stdout=pipe,
                stderr=log,
                limit=MAX_FRAME_BYTES,
                start_new_session=True,
            )
        record_child(child.pid, env)
        return cls(child, stderr, on_frame)

    @property
    def exit_code(self) -> int | None:
        return self._child.returncode

    def stderr_tail(self) -> str:
        return files.tail(self._stderr, STDERR_TAIL_BYTES).decode(errors="replace").strip()

    def send(self, frame: Frame) -> None:
        self._send(json.dumps(frame) + "\n")

    def request(self, **request: Any) -> asyncio.Future[Frame]:
        """Makes a control request that the SDK has no method for. The answer is empty if none comes."""
        loop, key = asyncio.get_running_loop(), uuid.uuid4().hex
        answer = self._asked[key] = loop.create_future()
        timer = loop.call_later(ANSWER_SECONDS, self._answer, key, {})
        answer.add_done_callback(lambda _: timer.cancel())
        self.send({"type": "control_request", "request_id": key, "request": request})
        return answer

    async def stop(self, *, grace_seconds: float) -> None:
        """SIGTERM makes Claude Code save its transcript and end its commands. SIGKILL does neither."""
        try:
            if grace_seconds:
                await self.end_input()
                await asyncio.wait([self.reading], timeout=grace_seconds)
            if self._child.returncode is None:
                terminate(self._child.pid)
            await asyncio.wait([self.reading], timeout=3)
        finally:
            with suppress(ProcessLookupError):
                self._child.kill()
            await self.end_input()
            self.reading.cancel()

    def _send(self, line: str) -> None:
        if self._child.stdin and not self._child.stdin.is_closing():
            self._child.stdin.write(line.encode())

    def _answer(self, key: str, response: Frame) -> None:
        if (answer := self._asked.pop(key, None)) and not answer.done():
            answer.set_result(response)

    async def _read(self) -> None:
        assert self._child.stdout
        try:
            async for line in self._child.stdout:
                try:
                    frame = json.loads(line)
                except ValueError:  # A stray message, or the last line of a killed process.
                    continue
                if not isinstance(frame, dict):
                    continue
                if frame.get("type") == "control_response" and frame["response"].get("request_id") in self._asked:
                    self._answer(frame["response"]["request_id"], frame["response"].get("response") or {})
                elif frame.get("type", "").startswith("control_"):
                    self._on_frame(frame)
                    self._control.put_nowait(frame)
                else:
                    self._on_frame(frame)
            await self._child.wait()
        finally:
            self._control.put_nowait(None)

    # The SDK's side.

    async def read_messages(self) -> AsyncIterator[Frame]:
        while (frame := await self._control.get()) is not None:
            yield frame

    async def write(self, data: str) -> None:
        self._send(data)

    async def end_input(self) -> None:
        if self._child.stdin:
            self._child.stdin.close()

    def is_ready(self) -> bool:
        return self._child.returncode is None

    async def connect(self) -> None:
        """The driver starts the process."""

    async def close(self) -> None:
        """The driver stops the process."""
