"""Where a run's pull request goes, and how it is followed."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, field_validator

from doggedly.model.base import ConfigModel

ForgeType = Literal["github", "gitlab", "gitea"]


class ForgeSpec(ConfigModel):
    """The forge of the repository. By default it is read from the address of the git remote."""

    type: ForgeType | None = None
    """Forgejo counts as `gitea`."""
    url: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\s*https?://[^\s@]+\s*$")] | None = None
    """The address of the forge's front page."""
    remote: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\s*\w[\w./-]*\s*$")] = "origin"
    """The git remote to push to."""
    status: bool | None = None
    """Whether the commit gets a status. By default it does, except on GitLab, where one can hide a failed pipeline."""
    sign_off: bool = False
    """Adds your `Signed-off-by` line to each commit that is pushed."""
    max_rounds: int = Field(default=10, ge=0, le=1000)
    """How often comments, failed jobs and conflicts may start more work."""
    poll_seconds: float = Field(default=60, ge=1, le=86_400)
    """The time between two looks at a pull request, or at a tracker's issues."""

    @field_validator("type", mode="before")
    @classmethod
    def _own_name(cls, name: Any) -> Any:
        return name.strip().lower().replace("forgejo", "gitea") if isinstance(name, str) else name
