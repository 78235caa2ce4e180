"""A server on loopback around one function, and a proxy that can break each write before and after it happens."""

import hashlib
import json
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@contextmanager
def serving(answer):
    """`answer(method, path, headers, body)` gives a status, headers and a body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("content-length") or 0))
            if reply := answer(self.command, self.path, self.headers, body):
                with suppress(OSError):
                    self.send_response(reply[0])
                    for name, value in {**reply[1], "content-length": len(reply[2])}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(reply[2])

        do_GET = do_POST = do_PATCH = do_PUT = handle_any

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Breaker:
    """With `fault` set, a write is first lost, and then done with its answer lost. `fault` is called each time."""

    def __init__(self, target):
        self.target, self.fault, self.seen = target, None, Counter()
        self._client = httpx.Client(trust_env=False, timeout=60, verify=False)

    def __call__(self, method, path, headers, body):
        tries = 3
        only_reads = method == "GET" or path.endswith("git-upload-pack") or b"reviewThreads" in body
        if self.fault and not only_reads:
            key = method, path, _what_is_written(body)
            self.seen[key] += 1
            tries = self.seen[key]
        if tries > 1:
            sent = {name: value for name, value in headers.items() if name.lower() not in ("host", "accept-encoding")}
            reply = self._client.request(method, self.target + path, headers=sent, content=body)
        if tries < 3:
            self.fault()
            return None
        kept = {name: value for name, value in reply.headers.items() if name in _PASSED_ON}
        return reply.status_code, kept, reply.content


_PASSED_ON = ("content-type", "etag", "link", "location", "www-authenticate")


def _what_is_written(body):
    with suppress(ValueError):
        text = json.dumps(json.loads(body))
        return text.rpartition("<!-- doggedly:")[2][:80]
    return hashlib.sha256(body[:90]).hexdigest()
