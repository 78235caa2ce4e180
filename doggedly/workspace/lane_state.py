"""The record of a lane's set-up and unfinished session, which outlasts an activity attempt."""

from pathlib import Path

from pydantic import ValidationError

from doggedly.model.base import StoredModel

ANY_COMMIT = "any"


class LaneState(StoredModel):
    """Stored as JSON beside the lane, out of the agent's way."""

    session: str | None = None
    """The unfinished session whose files the lane holds."""
    laid: dict[str, str] = {}
    """The handoff files as that session got them."""
    goals: str = ""
    """A digest of `goals.json` as that session got it."""
    polled: str | None = None
    """The commit that was checked out for polls, if nothing else has used the lane since."""
    clean_for: str | None = None
    """The commit for whose clean check the lane was made ready, or `ANY_COMMIT` if no command has run in it."""
    set_up: str | None = None
    """A fingerprint of what the last set-up depended on."""
    setup_commands: list[str] = []
    """The commands that succeeded in the last set-up."""
    setup_failures: list[str] = []
    setup_fallbacks: dict[str, int] = {}
    """By the key of a detected step, how many of its commands failed."""
    virtualenvs: list[Path] = []
    port: int | None = None
    service_files: list[str] = []
    """Files that the services made and that nothing ignores. They stay out of commits."""
    products: list[str] = []
    """Files that set-up made and that nothing ignores. They stay, and stay out of commits."""
    untouched: dict[str, str] = {}
    """Digests of the products that are text, as the unfinished session got them."""
    taken: list[str] = []
    """The products that a session has changed, which made them its work."""

    @classmethod
    def load(cls, file: Path) -> "LaneState":
        """A record that a power cut has damaged counts as none, so the lane is checked out and set up again."""
        try:
            return cls.model_validate_json(file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()

    def forget_session(self) -> None:
        self.session = None
        self.laid = {}

    def forget_set_up(self) -> None:
        self.set_up = None
        self.products = []
        self.service_files = []
