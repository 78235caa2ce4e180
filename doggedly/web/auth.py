"""Who may use the dashboard: the token, the Host and Origin checks, and the headers that confine a page."""

import hashlib
import hmac
import ipaddress
import time
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from doggedly.web.discovery import signature

MAX_BODY_BYTES = 1_000_000
HEALTH, LOGIN = "/healthz", "/api/login"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class Access:
    def __init__(self, token: str, hosts: Collection[str]) -> None:
        self._token = token
        self._hosts = set(hosts)
        self._spent = set[str]()
        self.cookie_value = signature(token, "cookie")
        # Cookies know no ports, and the dashboards of several homes can share a host.
        self.cookie_name = f"doggedly_{hashlib.sha256(self.cookie_value.encode()).hexdigest()[:8]}"
        # A browser sends the cookie to every port of the host. The page keeps this where only its own port reads it.
        self.page_key = signature(token, "page")
        self.last_use = time.monotonic()

    def admits(self, secret: str) -> bool:
        """Whether `secret` is the token, or a ticket that is fresh and unused."""
        stamp, _, signed = secret.partition(".")
        if _same(signed, signature(self._token, f"ticket {stamp}")) and secret not in self._spent:
            self._spent.add(secret)
            return time.time() < int(stamp.partition("-")[0])
        return _same(secret, self._token)

    def refusal(self, request: Request) -> tuple[int, str] | None:
        headers, path = request.headers, request.scope["path"]
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_ours(_name(f"//{host}")):
            return 403, "This host name is not allowed. Start the server with --allow-host NAME."
        if origin is not None and origin.partition("://")[2] != host and _name(origin) not in self._hosts:
            return 403, "Requests from another origin are refused."
        if path.startswith("/api/") and path != LOGIN and not self._has_token(request):
            key = headers.get("doggedly-key") or request.query_params.get("key", "")
            if not (_same(request.cookies.get(self.cookie_name, ""), self.cookie_value) and _same(key, self.page_key)):
                return 401, "Send the token that `doggedly serve` printed, as `Authorization: Bearer TOKEN`."
            if request.method not in ("GET", "HEAD") and origin is None:
                return 403, "With a cookie, this request needs an Origin header."
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, f"A request needs a Content-Length, of at most {MAX_BODY_BYTES:,} bytes."
        return None

    def _has_token(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and _same(given.strip(), self._token)

    def _is_ours(self, name: str) -> bool:
        """Whether a Host name is allowed. DNS rebinding needs a name, so any address is safe."""
        with suppress(ValueError):
            return bool(ipaddress.ip_address(name))
        return name == "localhost" or name in self._hosts


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == HEALTH:
            return await self._app(scope, receive, send)

        async def confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-store" if scope["path"].startswith("/api/") else "no-cache"
                MutableHeaders(scope=message).update(HEADERS | {"Cache-Control": caching})
            await send(message)

        if refusal := self._access.refusal(Request(scope)):
            challenge = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            return await JSONResponse({"detail": refusal[1]}, refusal[0], challenge)(scope, receive, confined)
        self._access.last_use = time.monotonic()
        return await self._app(scope, receive, confined)


def _name(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def _same(given: str, known: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), known.encode())
