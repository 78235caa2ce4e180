"""Walks over Temporal's protobuf messages. The SDK's own visitor knows only those of a worker."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from google.protobuf import any_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message
from temporalio.api.command.v1 import RecordMarkerCommandAttributes
from temporalio.api.common.v1 import Header, SearchAttributes


def visit(message: Message, action: Callable[[Message, str], None], workflow: str = "") -> None:
    """Calls `action` on every part that a payload codec covers, innermost first, with the id of its workflow."""
    if isinstance(message, Header | SearchAttributes):
        return
    if isinstance(message, any_pb2.Any):
        with suppress(KeyError):  # A type of a newer API.
            packed = message_factory.GetMessageClass(
                descriptor_pool.Default().FindMessageTypeByName(message.TypeName())
            )
            visit(content := packed.FromString(message.value), action, workflow)
            message.value = content.SerializeToString()
        return
    workflow = _workflow_of(message) or workflow
    for part in _parts(message):
        visit(part, action, workflow)
    action(message, workflow)


def _workflow_of(message: Any) -> str:
    execution = getattr(message, "workflow_execution", None) or getattr(message, "execution", message)
    return str(getattr(execution, "workflow_id", ""))


def _parts(message: Message) -> list[Message]:
    if isinstance(message, RecordMarkerCommandAttributes):  # The SDK's core reads the other details, without a codec.
        return [message.details["result"]] if "result" in message.details else []
    parts: list[Any] = []
    for field, value in message.ListFields():
        if isinstance(value, Message):
            parts.append(value)
        elif field.message_type:
            parts += value.values() if field.message_type.GetOptions().map_entry else value
    return [part for part in parts if isinstance(part, Message)]
