"""A change as a list of files."""

from typing import Literal

from doggedly.model.base import StoredModel


class ChangedFile(StoredModel):
    path: str
    status: Literal["added", "deleted", "renamed", "modified"]
    old_path: str | None = None
    added: int = 0
    removed: int = 0
    old_blob: str | None = None
    new_blob: str | None = None
    note: str = ""
    """What no line shows, such as a new mode."""
    binary: bool = False
    generated: bool = False
    test: bool = False


class Changes(StoredModel):
    subject: str
    """Whose they are, in words."""
    goal: str | None = None
    start: str
    end: str
    files: list[ChangedFile]
