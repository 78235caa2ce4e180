"""HTTP to a forge: conditional requests, paging, rate limits, and errors that say the fix."""

import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from ssl import SSLContext
from typing import Any

import httpx

from doggedly.core.forges.address import Address
from doggedly.core.text import one_line
from doggedly.model.errors import SetupError

_TIMEOUT_SECONDS = 30
_MAX_PAGES = 100
_MAX_CACHED = 5000
_LOG_BYTES = 100_000
_SHORTEST_WAIT, _LONGEST_WAIT = 60, 3600


class ForgeError(SetupError):
    """`status` is 0 if there was no answer."""

    def __init__(self, text: str, status: int = 0) -> None:
        super().__init__(text)
        self.status = status


class RateLimited(ForgeError):
    def __init__(self, host: str, seconds: float) -> None:
        super().__init__(f"{host} limits your requests for now. Try again in {seconds:.0f} s.", 429)
        self.seconds = seconds


@dataclass(frozen=True)
class _Page:
    etag: str
    data: Any
    next: str | None


_pages: OrderedDict[tuple[str, str], _Page] = OrderedDict()
"""By token and address. GitHub does not count a request that it answers with 304."""


@cache
def _certificates() -> SSLContext:
    return httpx.create_ssl_context()


class Api:
    def __init__(self, address: Address, token: str) -> None:
        self.address, self._token = address, token
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json", "User-Agent": "doggedly"}
        self._client = httpx.Client(
            base_url=address.api, headers=headers, timeout=_TIMEOUT_SECONDS, verify=_certificates()
        )

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: str | int) -> Any:
        return self._page(self._client.build_request("GET", path, params=query)).data

    def listed(self, path: str, key: str | None = None, **query: str | int) -> list[Any]:
        """Every page of a list, which the answer may hold under `key`."""
        size = {"limit": 50} if self.address.type == "gitea" else {"per_page": 100}
        request = self._client.build_request("GET", path, params=query | size)
        found: list[Any] = []
        for _ in range(_MAX_PAGES):
            page = self._page(request)
            found += (page.data[key] if key else page.data) or []
            if not page.next:
                return found
            # Only the query is taken, so that the token stays with this host.
            request = self._client.build_request("GET", request.url.copy_with(query=httpx.URL(page.next).query))
        raise ForgeError(f"{self.address.host} has more than {len(found):,} entries in {path}, which is too many.")

    def write(self, method: str, path: str, **body: Any) -> Any:
        with self._answer(self._client.build_request(method, path, json=body)) as response:
            return self._json(response)

    def end_of(self, path: str) -> str:
        """The last part of a log of any size."""
        kept = b""
        with self._answer(self._client.build_request("GET", path)) as response:
            for chunk in response.iter_bytes():
                kept = (kept + chunk)[-_LOG_BYTES:]
        return kept.decode(errors="replace")

    def _page(self, request: httpx.Request) -> _Page:
        key = (self._token, str(request.url))
        if known := _pages.pop(key, None):
            request.headers["If-None-Match"] = known.etag
        with self._answer(request) as response:
            page = known
            if page is None or response.status_code != httpx.codes.NOT_MODIFIED:
                following = response.links.get("next", {}).get("url")
                page = _Page(response.headers.get("etag", ""), self._json(response), following)
        # A full page stays the same when the next entry starts a new one, which only its Link header would show.
        if page.etag and not (isinstance(page.data, list) and len(page.data) in (50, 100) and not page.next):
            _pages[key] = page
        while len(_pages) > _MAX_CACHED:
            _pages.popitem(last=False)
        return page

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json() if response.read() else None
        except ValueError:
            where = f"{self.address.api} does not answer as the API of {self.address.type} does"
            raise ForgeError(f"{where}. Correct forge.type or forge.url.") from None

    @contextmanager
    def _answer(self, request: httpx.Request) -> Iterator[httpx.Response]:
        try:
            response = self._client.send(request, stream=True, follow_redirects=True)
            try:
                if response.is_error:
                    raise self._error(request, response)
                yield response
            finally:
                response.close()
        except httpx.HTTPError as error:
            raise ForgeError(f"{self.address.host} does not answer: {one_line(str(error), 200)}") from None

    def _error(self, request: httpx.Request, response: httpx.Response) -> ForgeError:
        status, headers, host = response.status_code, response.headers, self.address.host
        said = one_line(response.read().decode(errors="replace").replace(self._token, "…"), 400)
        spent = "0" in (headers.get("x-ratelimit-remaining"), headers.get("ratelimit-remaining"))
        if status == 429 or (status == 403 and (spent or "retry-after" in headers or "rate limit" in said.lower())):
            return RateLimited(host, _seconds_to_wait(headers, spent=spent))
        variable = self.address.token_variables[0]
        advice = {
            401: f"The token is wrong or has expired. Put a new one in {variable}.",
            403: f"Put a token in {variable} that may write to {self.address.project}.",
            404: f"Check that the token in {variable} may see {self.address.project}.",
        }.get(status, "")
        return ForgeError(f"{host} answered {request.method} {request.url.path} with {status}: {said} {advice}", status)


def _seconds_to_wait(headers: httpx.Headers, *, spent: bool) -> float:
    with suppress(KeyError, ValueError):
        return min(max(int(headers["retry-after"]), 1), _LONGEST_WAIT)
    with suppress(ValueError):
        reset = int(headers.get("x-ratelimit-reset") or headers.get("ratelimit-reset") or 0) if spent else 0
        return min(reset - time.time() + 1, _LONGEST_WAIT) if reset > time.time() else _SHORTEST_WAIT
    return _SHORTEST_WAIT


@contextmanager
def if_available() -> Iterator[None]:
    """For what some tokens may not read, what some versions lack, and what has expired."""
    try:
        yield
    except ForgeError as error:
        if error.status not in (403, 404, 410):
            raise
