"""The `notify` activity."""

import json
from datetime import timedelta

from temporalio.exceptions import ApplicationError

from doggedly.activities.context import Context, blocking
from doggedly.activities.notifications.dedupe import TryLater, once
from doggedly.activities.notifications.mail import send_mail
from doggedly.activities.notifications.slack import Slack, update_thread
from doggedly.activities.notifications.webhook import post, send_webhook
from doggedly.model.errors import DoggedlyError
from doggedly.model.payloads.notifications import Notification
from doggedly.store.sent_notifications import SentNotifications
from doggedly.views import notifications
from doggedly.views.slack.blocks import note


async def notify(context: Context, notification: Notification) -> None:
    try:
        await blocking(_send, context, notification)
    except TryLater as error:
        delay = timedelta(seconds=error.seconds) if error.seconds else None
        raise ApplicationError(str(error), next_retry_delay=delay) from None
    except DoggedlyError as error:
        raise ApplicationError(str(error), non_retryable=True) from None


def _send(context: Context, notification: Notification) -> None:
    store, env = context.store, context.shell_env()
    target = notifications.resolved(notification.type, notification.target, env)
    if notification.type == "slack" and not notifications.is_url(target):
        update_thread(Slack.from_env(env), store, context.run, target)
        return
    run = store.view(context.run)
    title, body = notifications.title(run, notification), notifications.body(run, notification)

    def send(_: str) -> None:
        if notification.type == "email":
            send_mail(target, notification.id, title, body, env)
        elif notification.type == "slack":
            post(target, json.dumps(note(title, body)).encode(), {})
        else:
            send_webhook(target, notifications.payload(run, notification), env)

    once(SentNotifications(store.db, context.run), notification.id, send)
