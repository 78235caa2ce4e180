"""The user's Python client, in a process of its own, so that a power cut ends it and closes its files too."""

import asyncio
import itertools
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any

from temporalio.runtime import Runtime, TelemetryConfig

from doggedly import AsyncClient, load
from doggedly.client.temporal import Server
from doggedly.host.settings import Settings

_LONGEST_LINE = 2**24


class CallFailed(Exception):
    """Its message begins with the type of the client's error."""


class ClientProcess:
    """Passes calls to `Calls`, and starts the process again when it is gone."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._numbers = itertools.count()
        self._replies: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._reader: asyncio.Task[None] | None = None
        self.process: asyncio.subprocess.Process | None = None
        self.starting = asyncio.Lock()
        """Whoever holds it keeps a new process from starting."""

    async def call(self, name: str, *args: object) -> Any:
        async with self.starting:
            if self._reader is None or self._reader.done():
                await self._start()
        assert self.process
        assert self.process.stdin
        number = next(self._numbers)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        self.process.stdin.write(json.dumps([number, name, args]).encode() + b"\n")
        if "error" in (answer := await reply):
            raise CallFailed(answer["error"])
        return answer["value"]

    async def close(self) -> None:
        if self.process and self._reader:
            with suppress(ProcessLookupError):
                self.process.kill()
            await asyncio.gather(self._reader, self.process.wait())

    async def _start(self) -> None:
        command, root = [sys.executable, "-m", __name__], Path(__file__).parents[2]
        with self._log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *command, cwd=root, stdin=PIPE, stdout=PIPE, stderr=log, limit=_LONGEST_LINE
            )
        assert self.process.stdout
        self._reader = asyncio.create_task(self._read(self.process.stdout))

    async def _read(self, output: asyncio.StreamReader) -> None:
        while (line := await output.readline()).endswith(b"\n"):
            self._settle(*json.loads(line))
        for number in list(self._replies):
            self._settle(number, {"error": "Killed: the client's process has ended"})

    def _settle(self, number: int, answer: dict[str, Any]) -> None:
        if not (reply := self._replies.pop(number)).cancelled():
            reply.set_result(answer)


class Calls:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    async def start(self, file: str, repo: str) -> str:
        env = os.environ | {"CHAOS_SHELL": "the user's shell"}
        return (await self._client.start(load(file), repo=repo, env=env)).id

    async def wait(self, run: str) -> str:
        return (await (await self._client.get(run)).wait()).model_dump_json()

    async def answer(self, run: str, choice: str, text: str, question: str) -> None:
        await (await self._client.get(run)).answer(choice, text, question=question)

    async def is_closed(self, run: str) -> bool:
        server = await Server.reach(Settings(), start=True)
        return (await server.describe(run)).end is not None and (await (await self._client.get(run)).view()).ended

    async def stop_all_but(self, runs: list[str]) -> None:
        for summary in await self._client.list():
            if not summary.ended and summary.id not in runs:
                await (await self._client.get(summary.id)).stop(timeout=120)


async def _serve() -> None:
    async def handle(number: int, name: str, args: list[object]) -> None:
        try:
            answer = {"value": await getattr(calls, name)(*args)}
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps([number, answer]), flush=True)

    Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=None)))  # It would report each retried request.
    requests = asyncio.StreamReader(limit=_LONGEST_LINE)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(requests), sys.stdin)
    calls = Calls(AsyncClient(on_warning=lambda text: print(f"warning: {text}", file=sys.stderr)))
    async with asyncio.TaskGroup() as handlers:
        async for line in requests:
            handlers.create_task(handle(*json.loads(line)))
        os._exit(0)  # The harness is gone. A call that still waited would keep starting the stack.


if __name__ == "__main__":
    asyncio.run(_serve())
