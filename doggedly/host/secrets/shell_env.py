"""The saved environment of the shell that started a run. It bypasses Temporal's history, the store and the logs."""

import os
from collections.abc import Mapping
from pathlib import Path

from doggedly.host.files import write_private
from doggedly.host.processes import TAG_VARIABLE
from doggedly.host.secrets.keys import KEYS_VARIABLE
from doggedly.host.settings import Settings
from doggedly.host.stack.access import without_client_env
from doggedly.host.stack.cluster import cluster_config
from doggedly.model.errors import SetupError

# A run is no part of the attempt that may have started it, and has no use for the keys to its history and its store.
_WITHHELD = (TAG_VARIABLE, KEYS_VARIABLE, "DOGGEDLY_STORE")
_CLUSTER_LOGINS = ("TEMPORAL_", "DOGGEDLY_HUB")
# A worker's fixed hash seed would hide bugs in a user's tests.
_WORKERS_OWN = (*_WITHHELD, *_CLUSTER_LOGINS, "PYTHONHASHSEED")


def save_env(settings: Settings, run: str, env: Mapping[str, str]) -> None:
    if settings.hub:  # The workers are on other machines, and use their own variables.
        return
    settings.make_home()
    withheld = _WITHHELD + (_CLUSTER_LOGINS if cluster_config() else ())
    env = without_client_env(env)
    entries = (os.fsencode(f"{name}={value}\0") for name, value in env.items() if not name.startswith(withheld))
    try:
        settings.run_dir(run).mkdir(parents=True, exist_ok=True)
        write_private(_file(settings, run), b"".join(entries))
    except OSError as error:
        raise SetupError(f"Cannot write in {settings.home}: {error.strerror}. Repair that, and try again.") from None


def load_env(settings: Settings, run: str) -> dict[str, str]:
    """The saved environment, or this worker's own on a cluster and for a run that a bare Temporal client started."""
    try:
        entries = os.fsdecode(_file(settings, run).read_bytes()).split("\0")[:-1]
    except FileNotFoundError:
        return {name: value for name, value in os.environ.items() if not name.startswith(_WORKERS_OWN)}
    return {name: value for name, _, value in (entry.partition("=") for entry in entries)}


def drop_env(settings: Settings, run: str) -> None:
    _file(settings, run).unlink(missing_ok=True)


def _file(settings: Settings, run: str) -> Path:
    return settings.run_dir(run) / "environment"
