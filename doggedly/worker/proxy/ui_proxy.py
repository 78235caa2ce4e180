"""The proxy for Temporal's Web UI. The token becomes a cookie, and no other site's page is answered.

The UI's own server admits anyone, so it is given no access to the runs and serves only the pages. What those ask for
comes from Temporal's HTTP API.
"""

import asyncio
import hmac
import ipaddress
import json
import re
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import aiohttp
from aiohttp import web
from google.protobuf.json_format import ParseError
from yarl import URL

from doggedly.host.secrets.seal import Seal
from doggedly.host.stack.access import API_HOST, is_token, read_token
from doggedly.worker.proxy.payloads import open_json, seal_json

START_SECONDS = 60
_MAX_BODY_BYTES = 8_000_000
_WHOLE_PAYLOADS = "application/json+no-payload-shorthand"
_HEADERS = {"X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}
_SIGN_IN = """<!doctype html><title>Temporal</title><form>
<p>Open the link that <code>doggedly status</code> prints, or enter the token.</p>
<input name="token" type="password" aria-label="Token" autofocus> <button>Sign in</button></form>"""


def is_own_request(host: str, origin: str | None) -> bool:
    """DNS rebinding needs a name, so any address is safe."""
    if origin is not None and origin.partition("://")[2] != host:
        return False
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or bool(ipaddress.ip_address(name))
    return False


@dataclass
class _Proxy:
    http: aiohttp.ClientSession
    api: str
    pages: str
    token: str
    seal: Seal | None

    async def handle(self, request: web.Request) -> web.StreamResponse:
        response = await self._answer(request)
        response.headers.update(_HEADERS)
        return response

    async def _answer(self, request: web.Request) -> web.Response:
        if not is_own_request(request.headers.get("Host", ""), request.headers.get("Origin")):
            return _error(403, "Requests for another host name, or from another site, are refused.")
        # Cookies know no ports, and the stacks of several homes can share a host.
        value = hmac.digest(self.token.encode(), b"cookie", "sha256").hex()
        name = f"temporal_{hmac.digest(self.token.encode(), b'name', 'sha256').hex()[:8]}"
        if is_token(request.query.get("token", ""), self.token):
            response = web.Response(status=303, headers={"Location": "/" + request.rel_url.raw_path.lstrip("/")})
            response.set_cookie(name, value, httponly=True, samesite="Lax")
            return response
        is_api = request.path.startswith("/api/")
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not (is_token(request.cookies.get(name, ""), value) or is_token(bearer, self.token)):
            if is_api:
                return _error(401, "Open the link that `doggedly status` prints.")
            return web.Response(text=_SIGN_IN, content_type="text/html", headers={"Cache-Control": "no-store"})
        try:
            return await (self._call(request) if is_api and request.path != "/api/v1/settings" else self._page(request))
        except (aiohttp.ClientError, TimeoutError) as error:
            return _error(503, f"Temporal does not answer: {error}")
        except (ValueError, ParseError) as error:
            return _error(400, f"The request is not valid: {error}")

    async def _page(self, request: web.Request) -> web.Response:
        url = URL(f"http://{self.pages}{request.rel_url.raw_path_qs}", encoded=True)
        async with asyncio.timeout(START_SECONDS):
            while True:  # The pages' server starts when this process does.
                with suppress(aiohttp.ClientConnectorError):
                    async with self.http.get(url, allow_redirects=False) as reply:
                        kept = ("Content-Type", "Content-Security-Policy", "Cache-Control", "Location")
                        headers = {name: reply.headers[name] for name in kept if name in reply.headers}
                        return web.Response(body=await reply.read(), status=reply.status, headers=headers)
                await asyncio.sleep(0.1)

    async def _call(self, request: web.Request) -> web.Response:
        body, path = await request.read(), request.rel_url.raw_path
        if body and self.seal:
            named = re.match(r"/api/v1/namespaces/[^/]+/workflows/([^/]+)(/signal/)?", path)
            workflow, is_signal = (unquote(named[1]), bool(named[2])) if named else ("", False)
            body = json.dumps(seal_json(self.seal, json.loads(body), workflow, is_signal=is_signal)).encode()
        url = URL(f"http://{self.api}{request.rel_url.raw_path_qs}", encoded=True)
        headers = {"Host": API_HOST, "Accept": _WHOLE_PAYLOADS, "Content-Type": _WHOLE_PAYLOADS}
        async with self.http.request(request.method, url, data=body, headers=headers) as reply:
            body = await reply.read()
        if self.seal and reply.ok:
            body = json.dumps(open_json(self.seal, json.loads(body))).encode()
        return web.Response(
            body=body, status=reply.status, content_type="application/json", headers={"Cache-Control": "no-store"}
        )


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"message": message}, status=status)


async def serve(listener: socket.socket, api: str, pages: str, token: str, seal: Seal | None) -> None:
    """Serves until it is cancelled."""
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        app = web.Application(client_max_size=_MAX_BODY_BYTES)
        app.router.add_route("*", "/{path:.*}", _Proxy(http, api, pages, token, seal).handle)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()


if __name__ == "__main__":
    descriptor, api_address, pages_address = sys.argv[1].split(",")
    folder = Path(sys.argv[2], "stack")
    public = socket.socket(fileno=int(descriptor))
    asyncio.run(serve(public, api_address, pages_address, read_token(folder), Seal.of(folder)))
