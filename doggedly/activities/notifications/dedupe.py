"""Sends a thing once, whoever else tries to."""

from collections.abc import Callable

from doggedly.store.sent_notifications import SentNotification, SentNotifications

TIMEOUT_SECONDS = 8
"""For each step of a conversation with a server."""


class TryLater(Exception):
    """A failure that may pass. Any other is a `SetupError`. Neither quotes a URL or a password."""

    def __init__(self, why: str, seconds: float | None = None) -> None:
        super().__init__(why)
        self.seconds = seconds
        """How long the server asked to be left alone."""


class Held(TryLater):
    """Another process is sending it."""


def once(posts: SentNotifications, key: str, send: Callable[[str], str | None], version: int = 1) -> SentNotification:
    """`send` is given the place of an older version, if there is one, and returns the place of its own."""
    if (post := posts.hold(key)) is None:
        raise Held("another process is sending it")
    try:
        if post.version < version:
            post = SentNotification(version, send(post.place) or "")
    finally:
        posts.release(key, post)
    return post
