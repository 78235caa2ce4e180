"""Both proxies for a server that only they can reach, as in Compose. Nothing needs sealing there."""

import argparse
import asyncio
import os
import socket

from doggedly.worker.proxy import grpc_proxy, ui_proxy

_SHORTEST_TOKEN = 16


async def main() -> None:
    parser = argparse.ArgumentParser(description="Admits only clients that have TEMPORAL_API_KEY.")
    parser.add_argument("--host", default="127.0.0.1", help="The address to listen on.")
    parser.add_argument("--port", type=int, required=True, help="The port for gRPC.")
    parser.add_argument("--ui-port", type=int, required=True, help="The port for the Web UI.")
    parser.add_argument("--server", required=True, help="The address of Temporal's gRPC API.")
    parser.add_argument("--api", required=True, help="The address of Temporal's HTTP API.")
    parser.add_argument("--pages", required=True, help="The address of Temporal's Web UI.")
    given = parser.parse_args()
    if len(token := os.environ.get("TEMPORAL_API_KEY", "")) < _SHORTEST_TOKEN:
        parser.error(f"Set TEMPORAL_API_KEY to {_SHORTEST_TOKEN} characters or more: openssl rand -hex 24")
    await asyncio.gather(
        grpc_proxy.serve(socket.create_server((given.host, given.port)), given.server, token, None),
        ui_proxy.serve(socket.create_server((given.host, given.ui_port)), given.api, given.pages, token, None),
    )


asyncio.run(main())
