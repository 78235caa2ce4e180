"""Seals payloads with a home's key, as any user of the machine can reach the local server's own ports."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from temporalio.api.common.v1 import Payload

from doggedly.host.stack.access import derived_key, unsealed_file

ENCODING = b"binary/sealed"
ANYWHERE = ""
"""The scope of a payload whose workflow is not known, as in the requests of a worker that uses the proxy."""
_NONCE_BYTES = 12
_DIGEST_BYTES = 16


class Seal:
    """AES-256-GCM. A payload is bound to a workflow, or a kind of activity in it, so a copy is useless elsewhere."""

    def __init__(self, key: bytes, older: bytes = b"") -> None:
        self._cipher = AESGCM(key)
        self._older = older

    @classmethod
    def of(cls, stack_dir: Path) -> "Seal":
        file = unsealed_file(stack_dir)
        return cls(derived_key(stack_dir, "payloads"), file.read_bytes() if file.exists() else b"")

    def seal(self, payload: Payload, scope: str) -> Payload:
        nonce, bound = os.urandom(_NONCE_BYTES), scope.encode()
        sealed = self._cipher.encrypt(nonce, payload.SerializeToString(), bound)
        return Payload(metadata={"encoding": ENCODING, "scope": bound}, data=nonce + sealed)

    def open(self, payload: Payload) -> Payload | None:
        """None unless this key sealed it, for the scope that it names."""
        if payload.metadata.get("encoding") == ENCODING:
            nonce, sealed = payload.data[:_NONCE_BYTES], payload.data[_NONCE_BYTES:]
            with suppress(InvalidTag, ValueError):
                return Payload.FromString(self._cipher.decrypt(nonce, sealed, payload.metadata.get("scope", b"")))
        return None

    def predates(self, workflow: str, payload: Payload | None = None) -> bool:
        """Whether the workflow's run, or this payload of it, was in the database before the home had a key."""
        return bool(self._older) and fingerprint(workflow, payload) in self._older


def scope_of(payload: Payload) -> str:
    return payload.metadata.get("scope", b"").decode(errors="replace")


def fingerprint(workflow: str, payload: Payload | None = None) -> bytes:
    """By run, as what a subrun is sent is in its parent's history before it is in its own."""
    content = b"" if payload is None else b"\0" + payload.SerializeToString(deterministic=True)
    return hashlib.sha256(workflow.partition("/")[0].encode() + content).digest()[:_DIGEST_BYTES]
