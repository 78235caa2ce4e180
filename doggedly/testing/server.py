"""The scripted model's HTTP server."""

import json
import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from doggedly.testing import anthropic, completions, responses
from doggedly.testing.script import Call, HttpError, Once, Reply, Request, Script, Tokens, choose, default_review

POLL_SECONDS = 0.05
FORMATS = {"/v1/messages": anthropic, "/v1/chat/completions": completions}


class ScriptedModel:
    """Answers an agent program from a script. A mistake in the script is raised when the `with` block ends."""

    def __init__(self, script: Script = ()) -> None:
        self.script = script
        self.requests: list[Request] = []
        """Every model call so far, without side requests."""
        self._mistakes: list[Exception] = []
        self._served: set[Once] = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self._closed.clear()
        threading.Thread(target=self._server.serve_forever, args=[POLL_SECONDS], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        if self._mistakes:
            raise self._mistakes[0]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}"

    def env(self, home: str | os.PathLike[str]) -> dict[str, str]:
        """The variables that point Claude Code here and nowhere else. Add a PATH, and inherit nothing."""
        return {
            "HOME": os.fspath(home),
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "dummy-key-for-the-scripted-model",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def _answer(self, request: Request) -> Reply | HttpError:
        if request.side:
            return Reply("A scripted answer to a side request.", tokens=Tokens(10, 10))
        if (review := default_review(self.script, request)) is not None:
            return Reply(calls=[review]) if isinstance(review, Call) else Reply(review)
        try:
            with self._lock:
                self.requests.append(request)
                entry = choose(self.script, request, self._served)
            answer = entry(request) if callable(entry) else entry
            if isinstance(answer, HttpError):
                return answer
            reply = Reply(answer) if isinstance(answer, str) else answer
            reply = Reply(calls=[reply]) if isinstance(reply, Call) else reply
            # Agents run tools that they did not offer, which would let a test pass on a path that no model takes.
            if unknown := [call.name for call in reply.calls if call.name not in request.tools]:
                raise AssertionError(f"The script calls {unknown[0]}, but the agent offered {list(request.tools)}.")
        except Exception as mistake:
            self._mistakes.append(mistake)
            return HttpError(400, f"The script failed: {mistake}")
        if isinstance(reply.wait, threading.Event):
            while not (reply.wait.wait(POLL_SECONDS) or self._closed.is_set()):
                pass
        else:
            self._closed.wait(reply.wait)
        return reply


class _Server(ThreadingHTTPServer):
    model: ScriptedModel
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # Tests kill agents in the middle of a call.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_HEAD(self) -> None:
        self._start(200, {"content-length": "0"})

    def do_GET(self) -> None:
        """426 makes Codex give up on a WebSocket at once."""
        self._start(426 if self.headers.get("upgrade") else 404, {"content-length": "0"})

    def do_POST(self) -> None:
        self.close_connection = True
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        if path == "/v1/messages/count_tokens":
            return self._json(200, {"input_tokens": len(raw) // 4})
        if path == "/v1/responses":
            return self._respond(raw)
        if (wire := FORMATS.get(path)) is None:
            return self._refuse(HttpError(404, f"The scripted model does not serve {path}."))
        try:
            request = wire.read_request(json.loads(raw))
        except (ValueError, LookupError, TypeError) as error:
            return self._refuse(HttpError(400, f"This is not a request for {path}: {error!r}"))
        answer = self.server.model._answer(request)
        if isinstance(answer, HttpError):
            body = (anthropic if wire is anthropic else responses).error_body(answer)
            return self._json(answer.status, body, **answer.headers)
        if request.body.get("stream"):
            return self._stream(wire.events(answer, request.model), cut=bool(answer.cut))
        return None if answer.cut else self._json(200, wire.message(answer, request.model))

    def _respond(self, raw: bytes) -> None:
        try:
            request = responses.read_request(json.loads(raw))
        except (ValueError, LookupError, TypeError) as error:
            return self._json(400, responses.error_body(HttpError(400, f"This is not a Responses request: {error!r}")))
        answer = self.server.model._answer(request)
        if isinstance(answer, HttpError):
            return self._json(answer.status, responses.error_body(answer), **answer.headers)
        return self._stream(responses.events(answer, request), cut=bool(answer.cut))

    def _start(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _refuse(self, error: HttpError) -> None:
        self._json(error.status, anthropic.error_body(error), **error.headers)

    def _json(self, status: int, body: object, /, **headers: str) -> None:
        data = json.dumps(body).encode()
        self._start(status, {"content-type": "application/json", "content-length": str(len(data)), **headers})
        self.wfile.write(data)

    def _stream(self, events: Iterable[dict[str, Any] | str], *, cut: bool) -> None:
        self._start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in events:
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if not cut:
            self.wfile.write(b"0\r\n\r\n")
