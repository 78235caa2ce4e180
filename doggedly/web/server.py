"""Listens, and serves the dashboard until it is told to end."""

import asyncio
import ipaddress
import os
import socket
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

import uvicorn

from doggedly.host.settings import Settings
from doggedly.model.errors import SetupError
from doggedly.web.app import make_app
from doggedly.web.auth import Access
from doggedly.web.discovery import TOKEN_VARIABLE, announce
from doggedly.web.queries import DashboardQueries

_SHORTEST_IDLE_SECONDS = 120
"""A browser wakes a hidden page only once a minute."""


def serve(
    settings: Settings,
    token: str,
    host: str,
    port: int,
    on_listening: Callable[[str], None],
    *,
    hosts: Collection[str] = (),
    temporal_ui: str | None = None,
    repos: Sequence[str] = (),
    idle_seconds: float = 0,
) -> None:
    """Serves the dashboard. With `idle_seconds`, the server ends after that long with no request."""
    os.environ.pop(TOKEN_VARIABLE, None)  # Runs that are resumed or forked here may get this environment.
    access = Access(token, [*hosts, host.lower()] if not _is_address(host) else hosts)
    app = make_app(DashboardQueries(settings, temporal_ui, repos), access)
    config = uvicorn.Config(app, log_level="warning", ws="none", server_header=False, timeout_graceful_shutdown=3)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}/"
        with suppress(OSError):  # A container may have no home, and has no `run --open`.
            announce(settings, token, url)
        on_listening(url)
        with suppress(KeyboardInterrupt):
            asyncio.run(_until_idle(uvicorn.Server(config), listener, access, idle_seconds))


def _is_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return False


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SetupError(f"cannot listen on {host}, port {port}: {reason}. Give another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _until_idle(server: uvicorn.Server, listener: socket.socket, access: Access, seconds: float) -> None:
    serving = asyncio.create_task(server.serve([listener]))
    while seconds and not serving.done():
        await asyncio.wait([serving], timeout=5)
        if time.monotonic() - access.last_use > max(seconds, _SHORTEST_IDLE_SECONDS):
            server.should_exit = True
    await serving
