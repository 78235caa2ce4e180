"""What Doggedly needs of a forge. Every call blocks."""

from datetime import datetime
from typing import Protocol

from doggedly.model.forges import Comment, FailedJob, Issue, Pull, User

STATUS_NAME = "doggedly"


class Forge(Protocol):
    def me(self) -> User: ...

    def may_write(self, user: User) -> bool: ...

    def default_branch(self) -> str: ...

    def pulls_of(self, branch: str) -> list[Pull]:
        """In every state."""

    def pull(self, number: int) -> Pull: ...

    def open_pull(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> Pull: ...

    def edit_pull(self, pull: Pull, body: str, *, draft: bool) -> None:
        """The body is written last, so that its marker says that all is done."""

    def set_status(self, commit: str, text: str, *, passed: bool) -> None:
        """Does nothing if the commit has that status."""

    def failed_jobs(self, ref: str) -> list[FailedJob]: ...

    def log_of(self, job: FailedJob) -> str: ...

    def comments(self, pull: Pull) -> list[Comment]: ...

    def resolved_threads(self, pull: Pull, comments: list[Comment]) -> set[str]:
        """Those that `comments` could not tell from open ones. This request may count against the rate limit."""

    def comment(self, pull: Pull, body: str, reply_to: Comment | None = None) -> None: ...

    def issue(self, number: int) -> Issue: ...

    def labelled_issues(self, label: str) -> list[Issue]:
        """The open ones."""

    def labelling(self, issue: Issue, label: str) -> tuple[User, datetime] | None:
        """Who last added the label, and when."""
