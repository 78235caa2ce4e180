"""Settings from `DOGGEDLY_*` variables, and the layout of the Doggedly home."""

from pathlib import Path

import platformdirs
from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DOGGEDLY_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("doggedly"))
    """Holds all local state."""
    store: str | None = None
    """A database URL. By default a SQLite file in the home."""

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @property
    def store_url(self) -> str:
        return self.store or f"sqlite:///{self.home / 'store.db'}"

    @property
    def hubs(self) -> Path:
        return self.home / "hubs"

    def run_dir(self, run: str) -> Path:
        """The folder of a run's lanes, scratch files, artifacts and environment file."""
        return self.home / "runs" / run
