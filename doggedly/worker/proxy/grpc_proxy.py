"""The proxy for Temporal's gRPC API. The token is a client's API key."""

import asyncio
import socket
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import message_factory
from google.protobuf.message import Message
from temporalio.api.workflowservice.v1 import service_pb2

from doggedly.host.secrets.seal import Seal
from doggedly.host.stack.access import is_token, read_token
from doggedly.worker.proxy.payloads import open_message, seal_message

REFUSAL = 'This Temporal server needs its API key. For the local stack, run: eval "$(doggedly env)"'
_SERVICE = service_pb2.DESCRIPTOR.services_by_name["WorkflowService"]
"""The other services, such as the health check, carry no payloads."""
_METHODS = {f"/{_SERVICE.full_name}/{method.name}": method for method in _SERVICE.methods}
_ANY_SIZE = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]
# Workers ping during a long poll more often than gRPC allows by default.
_SERVER = [*_ANY_SIZE, ("grpc.so_reuseport", 0), ("grpc.http2.max_ping_strikes", 0)]
_CHANNEL = [*_ANY_SIZE, ("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 500)]


class _Handler(grpc.GenericRpcHandler):
    def __init__(self, upstream: str, token: str, seal: Seal | None) -> None:
        self._channel = grpc.aio.insecure_channel(upstream, _CHANNEL)
        self._token, self._seal = token, seal

    def service(self, handler_call_details: Any) -> Any:
        given = dict(handler_call_details.invocation_metadata).get("authorization", "")
        if not is_token(given.removeprefix("Bearer "), self._token):
            return grpc.stream_unary_rpc_method_handler(_refuse)  # As a stream, so that the request is never read.
        return grpc.unary_unary_rpc_method_handler(partial(self._forward, handler_call_details.method))

    async def _forward(self, method: str, request: bytes, context: Any) -> bytes:
        metadata = [pair for pair in context.invocation_metadata() if pair[0] not in ("authorization", "user-agent")]
        request = self._converted(method, "input_type", request, seal_message)
        call: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(method)
        try:
            response = await call(request, metadata=tuple(metadata), timeout=context.time_remaining())
        except grpc.aio.AioRpcError as error:
            await context.abort(error.code(), error.details() or "", tuple(error.trailing_metadata() or ()))
        return self._converted(method, "output_type", response, open_message)

    def _converted(self, method: str, side: str, data: bytes, convert: Callable[[Seal, Message], None]) -> bytes:
        described = _METHODS.get(method)
        if self._seal is None or described is None:
            return data
        message = message_factory.GetMessageClass(getattr(described, side)).FromString(data)
        convert(self._seal, message)
        return message.SerializeToString()


async def _refuse(requests: Any, context: Any) -> None:
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, REFUSAL)


async def serve(listener: socket.socket, upstream: str, token: str, seal: Seal | None) -> None:
    """Serves until it is cancelled. gRPC cannot take over a socket, so connections are relayed to a port of its own."""
    server = grpc.aio.server(handlers=[_Handler(upstream, token, seal)], options=_SERVER)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError):
            # asyncio does this only for a socket that it made.
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(_copy(reader, inner_writer), _copy(inner_reader, writer))

    try:
        await (await asyncio.start_server(relay, sock=listener)).serve_forever()
    finally:
        await server.stop(None)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


if __name__ == "__main__":
    descriptor, address = sys.argv[1].split(",")
    folder = Path(sys.argv[2], "stack")
    asyncio.run(serve(socket.socket(fileno=int(descriptor)), address, read_token(folder), Seal.of(folder)))
