"""Sends each notification once, however many processes try."""

from collections.abc import Callable

from doggedly.store.sent_notifications import SentNotification, SentNotifications

TIMEOUT_SECONDS = 8
"""For each step of a conversation with a server."""


class TryLater(Exception):
    """A transient failure. Any other is a `SetupError`. Neither quotes a URL or a password."""

    def __init__(self, why: str, seconds: float | None = None) -> None:
        super().__init__(why)
        self.seconds = seconds
        """How long the server asked to be left alone."""


class Held(TryLater):
    """Another process holds the lock on this notification."""


def once(
    notifications: SentNotifications, key: str, send: Callable[[str], str | None], version: int = 1
) -> SentNotification:
    """Calls `send` unless this version was sent. `send` gets an older version's address, and returns the new one's."""
    if (sent := notifications.hold(key)) is None:
        raise Held("another process is sending it")
    try:
        if sent.version < version:
            sent = SentNotification(version, send(sent.place) or "")
    finally:
        notifications.release(key, sent)
    return sent
