"""Seals what the owner's plain clients send and opens what they get, as protobuf and as JSON."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message
from temporalio.api.common.v1 import Payload, Payloads
from temporalio.api.failure.v1 import Failure
from temporalio.api.workflowservice.v1 import SignalWorkflowExecutionRequest

from doggedly.host.secrets.messages import visit
from doggedly.host.secrets.seal import Seal

NO_ARGUMENT = Payload(metadata={"encoding": b"binary/null", "absent": b"true"})
"""Gives a signal with no argument something to seal. It is taken out again on the way back."""
_NEVER_SEALED = ("header", "searchAttributes")


def seal_message(seal: Seal, request: Message) -> None:
    def action(part: Message, workflow: str) -> None:
        if isinstance(part, Payload):
            part.CopyFrom(seal.seal(part, workflow))

    if isinstance(request, SignalWorkflowExecutionRequest) and not request.input.payloads:
        request.input.payloads.append(NO_ARGUMENT)
    visit(request, action)


def open_message(seal: Seal, response: Message) -> None:
    def action(part: Message, _: str) -> None:
        if isinstance(part, Payload) and (opened := seal.open(part)) is not None:
            part.CopyFrom(opened)
        elif isinstance(part, Payloads) and list(part.payloads) == [NO_ARGUMENT]:
            part.Clear()
        elif isinstance(part, Failure) and (texts := _failure_texts(part.encoded_attributes)):
            part.message, part.stack_trace = texts
            part.ClearField("encoded_attributes")

    visit(response, action)


def seal_json(seal: Seal, request: Any, workflow: str, *, is_signal: bool) -> Any:
    if is_signal and isinstance(request, dict) and not (request.get("input") or {}).get("payloads"):
        request = request | {"input": {"payloads": [json_format.MessageToDict(NO_ARGUMENT)]}}
    return _map_json(request, lambda payload: seal.seal(payload, workflow))


def open_json(seal: Seal, response: Any) -> Any:
    return _map_json(response, lambda payload: seal.open(payload) or payload)


def _map_json(value: Any, change: Callable[[Payload], Payload]) -> Any:
    if isinstance(value, list):
        return [_map_json(each, change) for each in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("metadata"), dict) and "encoding" in value["metadata"]:
        return json_format.MessageToDict(change(json_format.ParseDict(value, Payload(), ignore_unknown_fields=True)))
    mapped = {key: each if key in _NEVER_SEALED else _map_json(each, change) for key, each in value.items()}
    if texts := _failure_texts(json_format.ParseDict(mapped.get("encodedAttributes") or {}, Payload())):
        mapped["message"], mapped["stackTrace"] = texts
        del mapped["encodedAttributes"]
    return mapped


def _failure_texts(attributes: Payload) -> tuple[str, str] | None:
    """A failure's message and trace, unless the user's own keys encrypt them too."""
    if attributes.metadata.get("encoding") == b"json/plain":
        with suppress(ValueError, KeyError, TypeError):
            texts = json.loads(attributes.data)
            return str(texts["message"]), str(texts["stack_trace"])
    return None
