"""Brings a run's Slack thread up to date with its events. The bot and the `notify` activity both use this."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from doggedly.activities.notifications.dedupe import TryLater, once
from doggedly.activities.notifications.webhook import post
from doggedly.core.text import one_line
from doggedly.model.errors import SetupError
from doggedly.model.events import Event
from doggedly.store.runs import Store
from doggedly.store.sent_notifications import SentNotification, SentNotifications
from doggedly.views.slack.blocks import Json
from doggedly.views.slack.thread import TYPES, Entry, thread

_TRANSIENT = ("ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")
_FIXES = {
    "not_in_channel": ". Invite the app to the channel",
    "channel_not_found": ". Check the channel's name, and invite the app to it",
    "invalid_auth": ". Check the token",
}


@dataclass(frozen=True)
class Slack:
    url: str
    token: str = field(repr=False)

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> Self:
        if not (token := env.get("SLACK_BOT_TOKEN", "").strip()):
            raise SetupError("set SLACK_BOT_TOKEN to the Slack app's bot token, which starts with xoxb-")
        return cls((env.get("SLACK_API_URL", "").strip() or "https://slack.com/api").rstrip("/") + "/", token)

    def call(self, method: str, arguments: Json) -> Json:
        response = post(self.url + method, json.dumps(arguments).encode(), {"Authorization": f"Bearer {self.token}"})
        try:
            reply: Json = response.json()
        except ValueError:
            raise TryLater("Slack's reply was not JSON") from None
        error = one_line(str(reply.get("error")))
        # A message that someone has deleted needs no update.
        if reply.get("ok") or error == "message_not_found":
            return reply
        raise (TryLater if error in _TRANSIENT else SetupError)(f"Slack said {error}{_FIXES.get(error, '')}")


def channels_with_a_thread(store: Store, run: str) -> list[str]:
    return [key.split()[0] for key in SentNotifications(store.db, run).sent() if key.endswith(" first")]


def update_thread(slack: Slack, store: Store, run: str, channel: str) -> None:
    """A question may be answered while it is being posted, so this repeats until the run has no new events."""
    events: list[Event] = []
    while new_events := list(store.events(run, events[-1].cursor if events else 0, TYPES)):
        events += new_events
        _show(slack, store, run, channel.lower() if channel.startswith("#") else channel, events)


def _show(slack: Slack, store: Store, run: str, channel: str, events: list[Event]) -> None:
    notifications = SentNotifications(store.db, run)
    first, replies = thread(store.view(run), events)
    sent = notifications.sent()

    def show(entry: Entry, where: Json) -> SentNotification:
        def send(place: str) -> str:
            if place:
                slack.call("chat.update", {**json.loads(place), **entry.message, "parse": "none"})
                return place
            quiet = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
            reply = slack.call("chat.postMessage", {**where, **entry.message, **quiet})
            return json.dumps({"channel": reply["channel"], "ts": reply["ts"]})

        known = sent.get(key := f"{channel} {entry.key}", SentNotification())
        return known if known.version >= entry.version else once(notifications, key, send, entry.version)

    if replies := [entry for entry in replies if not entry.stale or f"{channel} {entry.key}" in sent]:
        top = json.loads(show(first, {"channel": channel}).place)
        for entry in replies:
            show(entry, {"channel": top["channel"], "thread_ts": top["ts"], "reply_broadcast": entry.loud})
