"""The two ports that the owner's own Temporal clients and browser use. Their proxies start at the first connection.

Doggedly's own processes seal their payloads themselves and use the server's port, so most stacks never start a proxy.
"""

import asyncio
import socket
from collections.abc import Callable
from pathlib import Path

from doggedly.host.settings import Settings
from doggedly.host.stack.daemons import GRPC_PROXY, UI_PROXY, python_command
from doggedly.host.stack.state import HOST, StackState, pages_database, read_state
from doggedly.worker.ports import claim_port, port_of
from doggedly.worker.restarting_process import RestartingProcess
from doggedly.worker.server import pages_command


class PublicPorts:
    def __init__(self, settings: Settings, temporal: Path, server_ports: Callable[[], list[int]]) -> None:
        """`server_ports` gives the server's own gRPC and HTTP ports."""
        self._settings, self._temporal, self._server_ports = settings, temporal, server_ports
        last, usual = read_state(settings), StackState()
        self._claims = [claim_port(last.port, usual.port), claim_port(last.ui_port, usual.ui_port)]
        self.port, self.ui_port = map(port_of, self._claims)
        self._grpc, self._ui = (socket.create_server((HOST, port)) for port in (self.port, self.ui_port))
        self._pages = [claim_port(), claim_port()]
        self._ui_is_wanted = asyncio.Event()
        self.processes = [
            RestartingProcess("grpc-proxy", self._spawn_grpc_proxy, grace=1),
            RestartingProcess("ui-proxy", self._spawn_ui_proxy, grace=1),
            RestartingProcess("ui-pages", self._spawn_pages, grace=0),
        ]

    async def _spawn_grpc_proxy(self) -> asyncio.subprocess.Process:
        await _connection_to(self._grpc)
        return await self._spawn_proxy(GRPC_PROXY, self._grpc, self._server_ports()[0])

    async def _spawn_ui_proxy(self) -> asyncio.subprocess.Process:
        await _connection_to(self._ui)
        self._ui_is_wanted.set()
        return await self._spawn_proxy(UI_PROXY, self._ui, self._server_ports()[1], port_of(self._pages[1]))

    async def _spawn_pages(self) -> asyncio.subprocess.Process:
        await self._ui_is_wanted.wait()
        file = pages_database(self._settings)
        for part in ("", "-journal"):
            Path(f"{file}{part}").unlink(missing_ok=True)
        return await self._spawn(pages_command(self._temporal, file, *map(port_of, self._pages)))

    async def _spawn_proxy(self, module: str, listener: socket.socket, *ports: int) -> asyncio.subprocess.Process:
        argument = ",".join([str(listener.fileno()), *(f"{HOST}:{port}" for port in ports)])
        return await self._spawn(python_command(module, argument, self._settings.home), listener.fileno())

    async def _spawn(self, command: list[str], *descriptors: int) -> asyncio.subprocess.Process:
        with (self._settings.logs / "proxy.out").open("ab") as output:
            return await asyncio.create_subprocess_exec(*command, stdout=output, stderr=output, pass_fds=descriptors)


async def _connection_to(listener: socket.socket) -> None:
    """Returns when a client waits to be accepted."""
    loop, waiting = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener, waiting.set)
    try:
        await waiting.wait()
    finally:
        loop.remove_reader(listener)
