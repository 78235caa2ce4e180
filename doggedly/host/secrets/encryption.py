"""Temporal's data converter: pydantic's JSON, and a payload codec that encrypts with AES-256-GCM if there are keys."""

import dataclasses
import os
from collections.abc import Mapping, Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import (
    DataConverter,
    DefaultFailureConverter,
    DefaultFailureConverterWithEncodedAttributes,
    PayloadCodec,
    PayloadConverter,
)

from doggedly.host.secrets.keys import KEYS_VARIABLE, read_keys
from doggedly.model.errors import DoggedlyError

ENCODING = b"binary/encrypted"
_KEY_ID = "encryption-key-id"
_NONCE_BYTES = 12


class Undecryptable(DoggedlyError):
    """Not a `SetupError`, which clients wait out and which ends a run. The run only waits for the right key."""


def data_converter() -> DataConverter:
    """The converter has the codec even with no keys, so a worker that lacks them fails its task, and not the run."""
    keys = read_keys()
    failures = EncryptedFailures if keys else DefaultFailureConverter
    return dataclasses.replace(pydantic_data_converter, payload_codec=Codec(keys), failure_converter_class=failures)


class Codec(PayloadCodec):
    """Seals with the first key and opens with any. Plain payloads, such as a bare client's, pass as they are."""

    def __init__(self, keys: Mapping[str, bytes]) -> None:
        self._ciphers = {name.encode(): AESGCM(key) for name, key in keys.items()}

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._seal(payload) for payload in payloads] if self._ciphers else list(payloads)

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._open(each) if each.metadata.get("encoding") == ENCODING else each for each in payloads]

    def _seal(self, payload: Payload) -> Payload:
        name, cipher = next(iter(self._ciphers.items()))
        nonce = os.urandom(_NONCE_BYTES)
        sealed = cipher.encrypt(nonce, payload.SerializeToString(), name)
        return Payload(metadata={"encoding": ENCODING, _KEY_ID: name}, data=nonce + sealed)

    def _open(self, payload: Payload) -> Payload:
        name = payload.metadata.get(_KEY_ID, b"")
        shown = repr(name[:40].decode(errors="replace"))
        if name not in self._ciphers:
            held = b", ".join(self._ciphers).decode()
            raise Undecryptable(
                f"the run's history is encrypted with the key {shown}, and {KEYS_VARIABLE} "
                f"{f'has only {held}' if held else 'is not set'}. Give that key to every worker and client."
            )
        nonce, sealed = payload.data[:_NONCE_BYTES], payload.data[_NONCE_BYTES:]
        try:
            return Payload.FromString(self._ciphers[name].decrypt(nonce, sealed, name))
        except (InvalidTag, ValueError):
            raise Undecryptable(
                f"a value in the run's history was changed after the key {shown} encrypted it. "
                "Restore Temporal's database, or terminate the workflow and resume the run."
            ) from None


class EncryptedFailures(DefaultFailureConverterWithEncodedAttributes):
    """Messages and stack traces are sealed too, but for the one that says which key is missing."""

    def to_failure(self, exception: BaseException, payload_converter: PayloadConverter, failure: Failure) -> None:
        if isinstance(exception, Undecryptable) or isinstance(exception.__cause__, Undecryptable):
            DefaultFailureConverter().to_failure(exception, payload_converter, failure)
        else:
            super().to_failure(exception, payload_converter, failure)
