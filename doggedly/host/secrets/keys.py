"""The keys that encrypt Temporal's history. They are no field of `Settings`, which gets printed and passed around."""

import base64
import hashlib
import os

from doggedly.model.errors import SetupError

KEYS_VARIABLE = "DOGGEDLY_ENCRYPTION_KEYS"
KEY_BYTES = 32


def read_keys() -> dict[str, bytes]:
    """The keys by their ids, with the one that encrypts first. Empty if encryption is off."""
    given = os.environ.get(KEYS_VARIABLE, "")
    if not given:
        return {}
    # Nothing but separators is one bad key, as it must not turn encryption off unnoticed.
    keys = [_key(text, place) for place, text in enumerate(given.replace(",", " ").split() or [""], 1)]
    return {hashlib.sha256(b"doggedly key id" + key).hexdigest()[:12]: key for key in keys}


def _key(text: str, place: int) -> bytes:
    try:
        key = base64.b64decode(text, validate=True)
    except ValueError:
        key = b""
    if len(key) != KEY_BYTES:
        raise SetupError(
            f"key {place} of {KEYS_VARIABLE} is not {KEY_BYTES} bytes in base64. "
            f"Make one with `openssl rand -base64 {KEY_BYTES}`, and put commas between keys."
        )
    return key
