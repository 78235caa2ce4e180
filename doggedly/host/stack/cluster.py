"""Tells whether the user points at a Temporal cluster of their own, in which case no local stack is started."""

from __future__ import annotations

import os
import secrets
import socket
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from doggedly.host.files import write_private
from doggedly.host.stack.access import without_client_env
from doggedly.model.errors import SetupError

if TYPE_CHECKING:
    from temporalio.envconfig import ClientConnectConfig

    from doggedly.host.settings import Settings

PROFILE = "doggedly"


def cluster_config() -> ClientConnectConfig | None:
    """How to connect, from Temporal's own variables and client profiles. None for the local stack.

    The default profile counts only beside a variable that asks for a cluster, as it may be kept for other work.
    """
    variables = {
        name: value.strip() for name, value in without_client_env(os.environ).items() if name.startswith("TEMPORAL_")
    }
    variables = {name: value for name, value in variables.items() if value}
    if "TEMPORAL_PROFILE" not in variables and PROFILE in _profiles(variables.get("TEMPORAL_CONFIG_FILE")):
        variables["TEMPORAL_PROFILE"] = PROFILE
    if not any(f"TEMPORAL_{name}" in variables for name in ("ADDRESS", "PROFILE", "CONFIG_FILE")):
        return None  # Without the SDK's slow import.
    from temporalio.envconfig import ClientConfig

    try:
        config = ClientConfig.load_client_connect_config(override_env_vars=variables)
    except (RuntimeError, ValueError, OSError) as error:
        raise SetupError(
            f"Temporal's client configuration cannot be used: {error}. "
            "Correct temporal.toml or the TEMPORAL_* variables."
        ) from None
    return config if config.get("target_host") else None


def unused_profile() -> str | None:
    """What to tell a user of the local stack whose default profile names a server."""
    default = _profiles(None).get("default")
    if not isinstance(default, dict) or not default.get("address") or cluster_config():
        return None
    return (
        f"The default profile in {_config_file()} names {default['address']}, and Doggedly does not use it unasked. "
        f"If your runs are there, set TEMPORAL_PROFILE=default, or copy the profile to [profile.{PROFILE}]."
    )


def _config_file() -> Path:
    return platformdirs.user_config_path("temporalio") / "temporal.toml"


def _profiles(named_file: str | None) -> dict[str, Any]:
    file = Path(named_file) if named_file else _config_file()
    text = ""
    try:
        text = file.read_text(errors="replace")
        profiles = tomllib.loads(text).get("profile")
    except (OSError, ValueError):
        # A broken file is the user's error only if it has our profile. Then the SDK says what is wrong.
        return {PROFILE: {}} if f"profile.{PROFILE}" in text else {}
    return profiles if isinstance(profiles, dict) else {}


def host_name(settings: Settings) -> str:
    """Names a home among those of a cluster. It lasts as long as the lanes in that home do."""
    if not (file := settings.home / "host").exists():
        write_private(file, f"{socket.gethostname()}-{secrets.token_hex(3)}".encode())
    return file.read_text()
