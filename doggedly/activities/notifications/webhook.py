"""Posts JSON: to a webhook of the user's, and to Slack."""

import json
import logging
import time
from collections.abc import Mapping
from typing import Any

import httpx

from doggedly.activities.notifications.dedupe import TIMEOUT_SECONDS, TryLater
from doggedly.model.errors import SetupError
from doggedly.views.notifications import signature

_LONGEST_WAIT = 3600

# httpx would log each URL, and a webhook's URL is a secret.
logging.getLogger("httpx").setLevel(logging.WARNING)


def post(url: str, content: bytes, headers: Mapping[str, str]) -> httpx.Response:
    headers = {"Content-Type": "application/json; charset=utf-8", **headers}
    try:
        response = httpx.post(url, content=content, headers=headers, timeout=TIMEOUT_SECONDS)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
        raise SetupError("the URL or the token is malformed") from None
    except httpx.HTTPError as error:
        raise TryLater(f"the server could not be reached ({type(error).__name__})") from None
    if response.is_success:
        return response
    why = f"the server answered with status {response.status_code}"
    if response.is_server_error or response.status_code in (408, 429):
        wait = response.headers.get("Retry-After", "")
        raise TryLater(why, min(float(wait), _LONGEST_WAIT) if wait.isdecimal() else None)
    raise SetupError(why)


def send_webhook(url: str, payload: dict[str, Any], env: Mapping[str, str]) -> None:
    content, timestamp = json.dumps(payload).encode(), str(int(time.time()))
    headers = {"Doggedly-Id": payload["id"], "Doggedly-Timestamp": timestamp}
    if secret := env.get("DOGGEDLY_WEBHOOK_SECRET", "").strip():
        headers["Doggedly-Signature"] = signature(secret, timestamp, content)
    post(url, content, headers)
