"""Settings from `DOGGEDLY_*` variables, and the layout of the Doggedly home."""

import os
import re
import stat
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from doggedly.model.errors import SetupError

MOST_SLOTS = 500

_PRIVATE_FOLDERS = ("hubs", "runs", "logs", "stack", "containers", "children", "consent")
HOME_ENTRIES = (*_PRIVATE_FOLDERS, "store.db*", "web*")
"""Globs of what no other user, and no agent, may read."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DOGGEDLY_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("doggedly"))
    """Holds all local state."""
    store: str | None = None
    """A database URL. By default a SQLite file in the home."""
    idle_seconds: float = Field(default=600, ge=0, allow_inf_nan=False)
    """The local stack exits after this long with no open run and no command. With 0 it stays."""
    hub: str | None = None
    """The git remote through which the machines of a cluster share commits."""
    slots: int | None = Field(default=None, ge=1, le=MOST_SLOTS)
    """How many sessions and commands an activity worker runs at once."""
    labels: Annotated[tuple[str, ...], NoDecode] = ()
    """What a cluster's worker offers to a task's `runs_on`."""
    health_port: int | None = Field(default=None, ge=1, le=65535)
    grace_seconds: float = Field(default=30, ge=1, le=3600)
    """How long a cluster's worker may take to hand its work over."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """What the supervisor and the workers log."""
    keep_awake: bool = True
    """Whether the machine is kept from sleeping while an agent or a check runs."""

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = f"DOGGEDLY_{str(problem['loc'][0]).upper()}"
            raise SetupError(f"{name} is {problem['input']!r}. {problem['msg']}. Correct it or unset it.") from None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("store")
    @classmethod
    def _anchored(cls, url: str | None) -> str | None:
        """Workers run in another folder than the command, and must find the same file."""
        scheme, _, path = (url or "").strip().partition(":///")
        if scheme.startswith("sqlite") and path and not path.startswith(("/", ":memory:", "file:")):
            return f"{scheme}:///{Path(path).expanduser().absolute()}"
        return url and url.strip()

    @field_validator("hub")
    @classmethod
    def _remote(cls, url: str | None) -> str | None:
        """Git runs in the mirror, where a relative path would mean something else."""
        url = (url or "").strip()
        return (url if ":" in url else str(Path(url).expanduser().absolute())) if url else None

    @field_validator("labels", mode="before")
    @classmethod
    def _listed(cls, labels: Any) -> Any:
        names = labels.lower().replace(",", " ").split() if isinstance(labels, str) else labels
        if not all(re.fullmatch(r"[\w-]{1,60}", name) for name in names):
            raise ValueError("write labels of up to 60 letters, digits, `-` and `_`, with commas between them")
        return names

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: object) -> str:
        return str(level).strip().lower()

    def env(self) -> dict[str, str]:
        """The variables from which another process reads the same settings."""
        values = dict(self) | {"labels": ",".join(self.labels)}
        return {f"DOGGEDLY_{name.upper()}": "" if value is None else str(value) for name, value in values.items()}

    def make_home(self) -> None:
        """Creates or closes the home for its owner alone, as it holds source code, transcripts and shells' keys."""
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.home.stat().st_mode & 0o077:
                self._close_home()
        except OSError as error:
            raise SetupError(
                f"Cannot create {self.home}: {error.strerror}. Set DOGGEDLY_HOME to a folder that you can write."
            ) from None

    def _close_home(self) -> None:
        """A folder that is not the user's alone to close, such as a volume or /tmp, gets private entries instead."""
        found = self.home.stat()
        if found.st_uid == os.getuid() and not found.st_mode & stat.S_ISVTX and self.home != Path.home().resolve():
            self.home.chmod(0o700)
            return
        for name in _PRIVATE_FOLDERS:
            (self.home / name).mkdir(mode=0o700, exist_ok=True)
            (self.home / name).chmod(0o700)
        for file in self.home.glob("store.db*"):
            file.chmod(0o600)

    @property
    def store_url(self) -> str:
        return self.store or f"sqlite:///{self.home / 'store.db'}"

    @property
    def most_at_once(self) -> int:
        """A cluster's worker leaves room for others by default. The local one is all there is."""
        return self.slots or (8 if self.hub else 200)

    @property
    def hubs(self) -> Path:
        return self.home / "hubs"

    @property
    def logs(self) -> Path:
        return self.home / "logs"

    @property
    def stack_dir(self) -> Path:
        """The folder of the local Temporal server's database and the supervisor's records."""
        return self.home / "stack"

    def automation_dirs(self, kind: str) -> list[Path]:
        """The folders of the schedules or of the trackers."""
        return sorted((self.home / "runs").glob(f"{kind}=*"))

    def run_dir(self, run: str) -> Path:
        """The folder of a run's lanes, scratch files, artifacts and environment file."""
        return self.home / "runs" / run
