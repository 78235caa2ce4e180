"""The data converter of the local stack. It seals all that it writes, and refuses what the home's key did not seal."""

import copy
import dataclasses
import re
from collections.abc import Sequence
from typing import Any, Self

from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure
from temporalio.contrib.pydantic import PydanticPayloadConverter
from temporalio.converter import (
    ActivitySerializationContext,
    DataConverter,
    PayloadCodec,
    PayloadConverter,
    SerializationContext,
    WithSerializationContext,
)
from temporalio.exceptions import ApplicationError

from doggedly.host.secrets.encryption import Codec, EncryptedFailures
from doggedly.host.secrets.keys import read_keys
from doggedly.host.secrets.seal import ANYWHERE, Seal, scope_of

REFUSED = Payload(metadata={"encoding": b"binary/refused"})
"""Stands in for a refused payload. An error in the codec would fail the workflow's task for ever."""

_TEMPORALS_OWN = re.compile(
    r"((local )?activity (task )?|(child )?workflow (execution )?)?"
    r"((heartbeat|(start|schedule)to(start|close)) timeout|timed out|failed|cancell?ed|terminated|error)",
    re.IGNORECASE,
)


def sealed_converter(seal: Seal) -> DataConverter:
    """The seal goes around the user's own encryption, so the proxy opens one layer and needs none of their keys."""

    class Failures(_SealedFailures):
        def __init__(self) -> None:  # The SDK makes one with no arguments.
            super().__init__(seal)

    return dataclasses.replace(
        DataConverter.default,
        payload_converter_class=_RefusingConverter,
        payload_codec=_SealedCodec(seal, Codec(read_keys())),
        failure_converter_class=Failures,
    )


class _SealedCodec(PayloadCodec, WithSerializationContext):
    def __init__(self, seal: Seal, inner: PayloadCodec, scopes: Sequence[str] = ()) -> None:
        self._seal, self._inner = seal, inner
        self._scopes = scopes
        """The workflow, and then the kind of activity. Empty where a client decodes a history that it fetched."""

    def with_context(self, context: SerializationContext) -> Self:
        workflow = getattr(context, "workflow_id", None)
        scopes = [workflow] if workflow else []
        if scopes and isinstance(context, ActivitySerializationContext) and not context.is_local:
            scopes.append(f"{workflow}\n{context.activity_type}")  # The workflow's side does not know the id.
        return type(self)(self._seal, self._inner, scopes)

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        scope = self._scopes[-1] if self._scopes else ANYWHERE
        return [self._seal.seal(payload, scope) for payload in await self._inner.encode(payloads)]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return await self._inner.decode([self._open(payload) for payload in payloads])

    def _open(self, payload: Payload) -> Payload:
        opened = self._seal.open(payload)
        if not self._scopes:
            return payload if opened is None else opened
        if opened is not None and scope_of(payload) in (ANYWHERE, *self._scopes):
            return opened
        return payload if self._seal.predates(self._scopes[0], payload) else REFUSED


class _RefusingConverter(PydanticPayloadConverter):
    def from_payloads(self, payloads: Sequence[Payload], type_hints: list[type] | None = None) -> list[Any]:
        if REFUSED in payloads:
            raise ApplicationError(
                "A value was refused, as this home did not seal it for this run. "
                "Reach the local server with the variables of `doggedly env`.",
                type="Unsealed",
                non_retryable=True,
            )
        return super().from_payloads(payloads, type_hints)


class _SealedFailures(EncryptedFailures, WithSerializationContext):
    """Drops a failure's plain text, which anyone can write and which can end up in a prompt."""

    def __init__(self, seal: Seal) -> None:
        super().__init__()
        self._seal = seal
        self._trusts_text = False

    def with_context(self, context: SerializationContext) -> Self:
        bound = copy.copy(self)
        bound._trusts_text = self._seal.predates(getattr(context, "workflow_id", None) or "")
        return bound

    def from_failure(self, failure: Failure, payload_converter: PayloadConverter) -> BaseException:
        if not (self._trusts_text or _TEMPORALS_OWN.fullmatch(failure.message)):
            failure = copy.deepcopy(failure)
            failure.message, failure.stack_trace = "it failed, and Temporal's history says why", ""
        return super().from_failure(failure, payload_converter)
