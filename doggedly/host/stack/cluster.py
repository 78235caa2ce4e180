"""Tells whether the user points at a Temporal cluster of their own, in which case no local stack is started."""

from __future__ import annotations

import os
import secrets
import socket
from typing import TYPE_CHECKING

import platformdirs

from doggedly.host.files import write_private
from doggedly.model.errors import SetupError

if TYPE_CHECKING:
    from temporalio.envconfig import ClientConnectConfig

    from doggedly.host.settings import Settings


def cluster_config() -> ClientConnectConfig | None:
    """How to connect, from Temporal's own variables and client profiles. None if these name no address."""
    named = any(os.environ.get(f"TEMPORAL_{name}") for name in ("ADDRESS", "PROFILE", "CONFIG_FILE"))
    if not named and not (platformdirs.user_config_path("temporalio") / "temporal.toml").exists():
        return None  # Without the SDK's slow import.
    from temporalio.envconfig import ClientConfig

    variables = {name: value.strip() for name, value in os.environ.items() if name.startswith("TEMPORAL_")}
    try:
        config = ClientConfig.load_client_connect_config(
            override_env_vars={name: value for name, value in variables.items() if value}
        )
    except (RuntimeError, ValueError, OSError) as error:
        raise SetupError(
            f"Temporal's client configuration cannot be used: {error}. "
            "Correct temporal.toml or the TEMPORAL_* variables."
        ) from None
    return config if config.get("target_host") else None


def host_name(settings: Settings) -> str:
    """Names a home among those of a cluster. It lasts as long as the lanes in that home do."""
    if not (file := settings.home / "host").exists():
        write_private(file, f"{socket.gethostname()}-{secrets.token_hex(3)}".encode())
    return file.read_text()
