"""A client for `codex app-server`, which speaks JSON-RPC in lines on its standard streams."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

Json = dict[str, Any]

MAX_LINE_BYTES = 256 * 2**20
EXIT_SECONDS = 2
METHOD_NOT_FOUND = -32601


class RefusedError(Exception):
    """Codex answered a request with an error."""


class Client:
    def __init__(
        self,
        child: asyncio.subprocess.Process,
        on_notice: Callable[[str, Json], None],
        on_request: Callable[[str, Json], Awaitable[Json | None]],
    ) -> None:
        """`on_request` returns None for a method that it does not know."""
        self._child, self._on_notice, self._on_request = child, on_notice, on_request
        self._ids = itertools.count()
        self._asked: dict[int, asyncio.Future[Json]] = {}
        self._requests: asyncio.Queue[Json] = asyncio.Queue()
        self.reading = asyncio.create_task(self._read())
        """Gives the exit code, once all that the process wrote is handled."""
        self.answering = asyncio.create_task(self._answer())
        """Answers Codex's requests, one at a time. It ends only by an error."""

    async def call(self, method: str, **params: Any) -> Json:
        """Waits for ever if the process dies, so watch `reading` too."""
        id = next(self._ids)
        answer = self._asked[id] = asyncio.get_running_loop().create_future()
        self.send(id=id, method=method, params=params)
        message = await answer
        if "error" in message:
            raise RefusedError(message["error"]["message"])
        result: Json = message["result"]
        return result

    def send(self, **message: Any) -> None:
        if self._child.stdin and not self._child.stdin.is_closing():
            self._child.stdin.write(json.dumps(message).encode() + b"\n")

    async def close(self) -> None:
        """The end of its input makes Codex save its transcript and end its MCP servers."""
        try:
            if self._child.stdin:
                self._child.stdin.close()
            await asyncio.wait([self.reading], timeout=EXIT_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                self._child.kill()
            self.answering.cancel()
            await asyncio.wait([self.reading], timeout=EXIT_SECONDS)
            self.reading.cancel()

    async def _read(self) -> int:
        assert self._child.stdout
        async for line in self._child.stdout:
            try:
                message = json.loads(line)
            except ValueError:  # The last line of a killed process.
                continue
            if "id" not in message:
                self._on_notice(message["method"], message.get("params") or {})
            elif "method" in message:
                self._requests.put_nowait(message)
            elif (answer := self._asked.pop(message["id"], None)) and not answer.done():
                answer.set_result(message)
        return await self._child.wait()

    async def _answer(self) -> None:
        while True:
            request = await self._requests.get()
            if (result := await self._on_request(request["method"], request.get("params") or {})) is None:
                self.send(id=request["id"], error={"code": METHOD_NOT_FOUND, "message": "Not supported."})
            else:
                self.send(id=request["id"], result=result)
