"""The home's secret, from which come the token of the public ports and the key that seals payloads."""

import hmac
import re
from collections.abc import Mapping
from pathlib import Path

from doggedly.model.errors import SetupError

SECRET_BYTES = 32
API_HOST = "[doggedly]"
"""The only Host that the server's HTTP API answers. No URL can have it, so no browser can send it."""
CLIENT_VARIABLES = ("TEMPORAL_ADDRESS", "TEMPORAL_NAMESPACE", "TEMPORAL_API_KEY", "TEMPORAL_TLS")
# The key names its port, which tells it from a cluster's key whatever home it came from.
_LOCAL_KEY = re.compile(r"doggedly-local-(\d+)-(.*)")


def secret_file(stack_dir: Path) -> Path:
    return stack_dir / "secret"


def unsealed_file(stack_dir: Path) -> Path:
    """Holds a digest of each payload that Temporal's database had before the home had a secret."""
    return stack_dir / "unsealed"


def derived_key(stack_dir: Path, purpose: str) -> bytes:
    file = secret_file(stack_dir)
    try:
        secret = file.read_bytes()
    except OSError:
        secret = b""
    if len(secret) != SECRET_BYTES:
        raise SetupError(
            f"The local stack's secret, {file}, is missing or damaged. Restore it from a copy. Without one, run "
            f"`doggedly down`, delete {stack_dir}, and carry each open run on with `doggedly stop` and `resume`."
        )
    return hmac.digest(secret, purpose.encode(), "sha256")


def read_token(stack_dir: Path) -> str:
    return derived_key(stack_dir, "token").hex()


def is_token(given: str, token: str) -> bool:
    """Whether `given` is the token, or the API key that holds it."""
    key = _LOCAL_KEY.fullmatch(given)
    return hmac.compare_digest((key[2] if key else given).encode(errors="replace"), token.encode())


def client_env(address: str, namespace: str, token: str) -> dict[str, str]:
    """The variables for Temporal's own clients, which would take an API key as a wish for TLS."""
    key = f"doggedly-local-{address.rpartition(':')[2]}-{token}"
    return dict(zip(CLIENT_VARIABLES, (address, namespace, key, "false"), strict=True))


def without_client_env(env: Mapping[str, str]) -> dict[str, str]:
    """`env` less what `doggedly env` put there. An address that the user has changed stays, with its namespace."""
    key = _LOCAL_KEY.fullmatch(env.get("TEMPORAL_API_KEY", "").strip())
    if not key:
        return dict(env)
    is_local = env.get("TEMPORAL_ADDRESS", "").strip() in ("", f"127.0.0.1:{key[1]}", f"localhost:{key[1]}")
    ours = CLIENT_VARIABLES if is_local else ("TEMPORAL_API_KEY", "TEMPORAL_TLS")
    return {name: value for name, value in env.items() if name not in ours}
