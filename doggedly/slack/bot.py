"""Runs the bot until it is told to end: Bolt for what comes from Slack, and the follower for what goes there."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import replace

from aiohttp import web
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient

from doggedly.activities.notifications.dedupe import TryLater
from doggedly.activities.notifications.slack import Slack
from doggedly.client.async_client import AsyncClient
from doggedly.client.listed_repos import ListedRepos
from doggedly.host.settings import Settings
from doggedly.model.errors import SetupError
from doggedly.slack.follower import Follower
from doggedly.slack.listeners import Listeners
from doggedly.slack.manifest import PATH
from doggedly.views.slack.blocks import Json

_POLL_SECONDS = 0.5


async def serve(
    approvers: Collection[str],
    channel: str | None,
    address: tuple[str, int] | None,
    say: Callable[[str], None],
    repos: Sequence[str],
) -> None:
    """Runs the bot in HTTP mode at `address`, or else in Socket Mode."""
    listed = ListedRepos(repos)
    # Whoever has these can answer for an approver, so a stack that the bot starts must not inherit them.
    secret, app_token = (os.environ.pop(name, "").strip() for name in ("SLACK_SIGNING_SECRET", "SLACK_APP_TOKEN"))
    slack = Slack.from_env(os.environ)
    if address and not secret:
        raise SetupError("HTTP mode needs SLACK_SIGNING_SECRET, from the app's Basic Information page.")
    if not address and not app_token:
        raise SetupError("Socket Mode needs SLACK_APP_TOKEN, which starts with xapp-. For HTTP mode, give --port.")
    _sign_in(slack, "auth.test", "SLACK_BOT_TOKEN")

    client = AsyncWebClient(slack.token, base_url=slack.url)
    client.retry_handlers.append(AsyncRateLimitErrorRetryHandler())
    del os.environ["SLACK_BOT_TOKEN"]  # Bolt warns if it finds a token here as well.
    app = AsyncApp(client=client, signing_secret=secret)
    follower = Follower(Settings(), slack, channel, lambda text: say(f"warning: {text}"))
    ending = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, ending.set)
    with closing(follower.store):
        async with AsyncClient() as runs:
            Listeners(runs, approvers, listed).attach(app)
            async with _http(app, *address) if address else _socket(app, replace(slack, token=app_token)) as where:
                say(f"The bot is listening {where}")
                while not ending.is_set():
                    pause = await asyncio.to_thread(follower.poll)
                    with suppress(TimeoutError):
                        await asyncio.wait_for(ending.wait(), max(pause, _POLL_SECONDS))


def _sign_in(slack: Slack, method: str, variable: str) -> Json:
    """Tries a token once, because Bolt would retry a wrong one for ever."""
    try:
        return slack.call(method, {})
    except (SetupError, TryLater) as error:
        raise SetupError(f"cannot sign in to Slack with {variable}: {error}.") from None


@asynccontextmanager
async def _http(app: AsyncApp, host: str, port: int) -> AsyncIterator[str]:
    runner = web.AppRunner(app.web_app(PATH))
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise SetupError(f"cannot listen on {host}:{port}: {error.strerror}. Change --host or --port.") from None
        yield f"at http://{host}:{runner.addresses[0][1]}{PATH}"
    finally:
        await runner.cleanup()


@asynccontextmanager
async def _socket(app: AsyncApp, slack: Slack) -> AsyncIterator[str]:
    url = _sign_in(slack, "apps.connections.open", "SLACK_APP_TOKEN")["url"]
    handler = AsyncSocketModeHandler(app, slack.token)
    handler.client.wss_uri = url
    try:
        await handler.client.connect()  # type: ignore[no-untyped-call]
        yield "in Socket Mode"
    finally:
        await handler.client.close()  # type: ignore[no-untyped-call]
