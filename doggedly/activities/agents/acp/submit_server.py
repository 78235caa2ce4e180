"""The MCP server that holds the submit and report tools. It is reached over stdio, which ACP requires of all agents."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from doggedly.activities.agents.acp import settings, spool
from doggedly.activities.agents.common.submit_tool import input_schema, is_wrapped, report_answer
from doggedly.activities.agents.protocol import Runtime, Session
from doggedly.core.sessions import agent_report
from doggedly.core.sessions.own_tools import SERVER


@asynccontextmanager
async def serving(folder: Path, session: Session, runtime: Runtime) -> AsyncIterator[dict[str, settings.Server]]:
    """Yields the servers to give the agent. Only the user may be able to enter `folder`."""
    if not session.own_tools:
        yield {}
        return
    server = _server(session, runtime)
    tasks: list[asyncio.Task[None]] = []
    listener = None
    if session.venue.isolated:
        command = spool.relay(folder)
        listening = spool.listen(folder, lambda lines: tasks.append(asyncio.create_task(_serve(server, lines))))
        tasks.append(asyncio.create_task(listening))
    else:
        path = str(folder / "mcp")
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("relay.py")), path]
        listener = await asyncio.start_unix_server(
            lambda *ends: tasks.append(asyncio.create_task(_serve_socket(server, *ends))),
            path,
            limit=spool.MAX_LINE_BYTES,
        )
    try:
        yield {SERVER: settings.Server(command=command[0], args=command[1:])}
    finally:
        if listener:
            listener.close()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _server(session: Session, runtime: Runtime) -> Server[Any]:
    tools, schema = [], session.schema
    if schema is not None:
        description = "Hands in the result of your work."
        tools.append(types.Tool(name="submit", description=description, input_schema=input_schema(schema)))
    if session.reports:
        tools.append(types.Tool(name="report", description=agent_report.DESCRIPTION, input_schema=agent_report.SCHEMA))

    async def offer(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = params.arguments or {}
        if params.name == "report" or schema is None:
            text = report_answer(refusal := runtime.report(arguments))
        else:
            refusal = runtime.submit(arguments.get("value") if is_wrapped(schema) else arguments)
            text = f"Refused: {refusal}\nCorrect it and submit again." if refusal else "Submitted. End your turn."
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=bool(refusal))

    return Server(SERVER, on_list_tools=offer, on_call_tool=call)


class _Lines:
    """A socket as the two text files that `stdio_server` takes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()


async def _serve_socket(server: Server[Any], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        await _serve(server, _Lines(reader, writer))
    finally:
        writer.close()


async def _serve(server: Server[Any], lines: Any) -> None:
    async with stdio_server(lines, lines) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
