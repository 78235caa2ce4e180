"""The local stack's state and lock, which the supervisor and the commands share through files in the home."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from doggedly.host.files import write_private
from doggedly.host.settings import Settings
from doggedly.model.base import StoredModel
from doggedly.model.errors import SetupError

HOST = "127.0.0.1"
NAMESPACE = "default"


class StackState(StoredModel):
    """Written by the supervisor alone. It outlives its processes, so check their identities before relying on it."""

    supervisor: str | None = None
    server: str | None = None
    workers: tuple[str, ...] = ()
    port: int = 7233
    ui_port: int = 8233
    server_port: int | None = None
    """The server's own port, behind the proxy. None for a stack that an older version started, which has neither."""
    ready: bool = False
    """The server was seen to listen."""
    problem: str | None = None
    """Why a process fails to start, time after time."""
    build: str = ""
    python: str = ""
    store: str = ""
    """A digest of the store's URL, which may hold a password."""
    keys: tuple[str, ...] = ()
    """The ids of the encryption keys."""

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def server_address(self) -> str:
        return f"{HOST}:{self.server_port or self.port}"


def read_state(settings: Settings) -> StackState:
    try:
        return StackState.model_validate_json((settings.stack_dir / "state.json").read_bytes())
    except (OSError, ValidationError):
        return StackState()


def write_state(settings: Settings, state: StackState) -> None:
    write_private(settings.stack_dir / "state.json", state.model_dump_json().encode())


def make_folders(settings: Settings) -> None:
    settings.make_home()
    try:
        for folder in (settings.stack_dir, settings.logs):
            folder.mkdir(mode=0o700, exist_ok=True)
        last_use(settings).touch()
    except OSError as error:
        raise SetupError(
            f"Cannot write in {settings.home}: {error.strerror}. Repair that, or set DOGGEDLY_HOME to another folder."
        ) from None


def stack_lock(settings: Settings) -> FileLock:
    """The lock that is held to start the stack, to stop it and to announce a use of it."""
    return FileLock(settings.stack_dir / "gate.lock")


def last_use(settings: Settings) -> Path:
    """A file that is touched whenever the stack is found to be needed."""
    return settings.stack_dir / "used"


def database(settings: Settings) -> Path:
    return settings.stack_dir / "temporal.db"


def pages_database(settings: Settings) -> Path:
    """The empty database of the server that has the Web UI's pages."""
    return settings.stack_dir / "pages.db"


@cache
def installed_build() -> str:
    """The version with a digest of the installed files, as two installs from git can share a version."""
    distribution = metadata.distribution("doggedly")
    record = (distribution.read_text("RECORD") or "").splitlines()
    sources = sorted(line for line in record if line.startswith("doggedly/") and ".pyc," not in line)
    return f"{distribution.version}+{digest(''.join(sources))}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
