"""A worker's liveness and readiness probes."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import sqlalchemy as sa
from temporalio.api.workflowservice.v1 import GetSystemInfoRequest
from temporalio.client import Client
from temporalio.service import RPCError

from doggedly.model.errors import SetupError
from doggedly.store.runs import Store

Probe = Callable[[], Coroutine[None, None, str | None]]
"""Gives what is wrong, if anything is."""

_TIMEOUT_SECONDS = 5


def worker_probes(client: Client, store: Store, stopping: asyncio.Event) -> dict[str, Probe]:
    """The probes by path. A restart cannot mend an outage of Temporal or the store, so those fail only readiness."""

    async def alive() -> None:
        return None

    async def ready() -> str | None:
        if stopping.is_set():
            return "shutting down"
        try:
            await client.workflow_service.get_system_info(GetSystemInfoRequest(), retry=False)
            await asyncio.to_thread(store.ids, 1)
        except RPCError:
            return "Temporal does not answer"
        except sa.exc.SQLAlchemyError:
            return "the store does not answer"
        return None

    return {"/healthz": alive, "/readyz": ready}


def serve_probes(port: int, probes: Mapping[str, Probe]) -> None:
    """Serves until the process ends. The probes run on the worker's event loop, so a blocked loop fails them all."""
    loop = asyncio.get_running_loop()

    class Handler(BaseHTTPRequestHandler):
        timeout = _TIMEOUT_SECONDS

        def do_GET(self) -> None:
            if self.path not in probes:
                return self._reply(HTTPStatus.NOT_FOUND, f"try {' or '.join(probes)}")
            asking = asyncio.run_coroutine_threadsafe(probes[self.path](), loop)
            try:
                fault = asking.result(_TIMEOUT_SECONDS)
            except TimeoutError:
                asking.cancel()
                fault = f"no answer in {_TIMEOUT_SECONDS} s"
            return self._reply(HTTPStatus.SERVICE_UNAVAILABLE if fault else HTTPStatus.OK, fault or "ok")

        def _reply(self, status: HTTPStatus, text: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(f"{text}\n".encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("", port), Handler)
    except OSError as error:
        raise SetupError(f"Cannot listen on port {port}: {error.strerror}. Change DOGGEDLY_HEALTH_PORT.") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
