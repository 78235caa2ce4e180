"""A stand-in for e2b on loopback, held to the SDK's own generated types.

Each sandbox has its own process ids and its own /tmp and /var/tmp, and does not see this project.
"""

import asyncio
import socket
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl, unquote

import psutil
import uvicorn
from connectrpc.code import Code
from connectrpc.errors import ConnectError
from e2b.api.client import models
from e2b.envd.process import process_connect
from e2b.envd.process import process_pb as pb
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from protobuf import Oneof

from tests.support.paths import ROOT
from tests.support.stack import until

KEY = "e2b_" + "0" * 40
ENV = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp"}
_MOUNTS = 'for folder; do mkdir -p "$folder"; mount -t tmpfs none "$folder" || exit; done; echo; exec sleep infinity'


class Sandbox:
    def __init__(self, request):
        self.id, self.request = uuid.uuid4().hex, request
        self.deadline = time.monotonic() + request.timeout
        hidden = [sys.prefix, ROOT, "/tmp", "/var/tmp"]
        command = ["unshare", "-rmpf", "--kill-child", "--mount-proc", "sh", "-c", _MOUNTS, "sh", *hidden]
        self._holder = subprocess.Popen(command, env=ENV, cwd="/", stdout=subprocess.PIPE)
        assert self._holder.stdout.readline()
        self._init = psutil.Process(self._holder.pid).children()[0].pid
        self.root = Path(f"/proc/{self._init}/root")

    @property
    def state(self):
        assert self.request.auto_pause
        return models.SandboxState("running" if time.monotonic() < self.deadline else "paused")

    async def spawn(self, *argv, **options):
        enter = ["nsenter", "-t", str(self._init), "-U", "-m", "-p", "--preserve-credentials"]
        return await asyncio.create_subprocess_exec(*enter, *argv, env=ENV, **options)

    def close(self):
        with self._holder:
            self._holder.kill()


class Processes(process_connect.Process):
    def __init__(self, service):
        self._service, self._running = service, {}

    async def start(self, request, ctx):
        if not (sandbox := self._service.running(ctx.request_headers)):
            raise ConnectError(Code.UNAVAILABLE, "the sandbox is not running")
        pipe, config = subprocess.PIPE, request.process
        stdin = pipe if request.stdin else subprocess.DEVNULL
        process = await sandbox.spawn(config.cmd, *config.args, stdin=stdin, stdout=pipe, stderr=pipe)
        self._running[process.pid] = process

        def event(kind, value):
            return pb.StartResponse(event=pb.ProcessEvent(event=Oneof(kind, value)))

        yield event("start", pb.ProcessEvent.StartEvent(pid=process.pid))
        outputs = await asyncio.shield(asyncio.gather(process.stdout.read(), process.stderr.read()))
        for stream, data in zip(("stdout", "stderr"), outputs, strict=True):
            yield event("data", pb.ProcessEvent.DataEvent(output=Oneof(stream, data)))
        yield event("end", pb.ProcessEvent.EndEvent(exit_code=await process.wait(), exited=True))

    async def send_input(self, request, ctx):
        self._running[request.process.selector.value].stdin.write(request.input.input.value)
        return pb.SendInputResponse()

    async def close_stdin(self, request, ctx):
        self._running[request.process.selector.value].stdin.close()
        return pb.CloseStdinResponse()


class Service:
    def __init__(self):
        self.sandboxes, self.created = {}, []
        self.app = app = FastAPI()
        app.post("/v2/sandboxes")(self._create)
        app.get("/v2/sandboxes")(self._list)
        app.post("/v2/sandboxes/{id}/connect")(self._connect)
        app.post("/sandboxes/{id}/timeout")(self._set_timeout)
        app.delete("/sandboxes/{id}")(self.kill)
        app.get("/files")(self._read)
        app.post("/files")(self._write)
        app.mount("/", process_connect.ProcessASGIApplication(Processes(self)))

    def running(self, headers):
        sandbox = self.sandboxes.get(headers.get("e2b-sandbox-id"))
        return sandbox if sandbox and sandbox.state == "running" else None

    async def _create(self, request: Request):
        wanted = models.NewSandboxV2.from_dict(await request.json())
        if request.headers["x-api-key"] != KEY:
            return _error(401, "Invalid API key")
        sandbox = Sandbox(wanted)
        self.sandboxes[sandbox.id] = sandbox
        self.created.append(sandbox)
        return JSONResponse(_described(sandbox), 201)

    async def _list(self, metadata: str = ""):
        wanted = {unquote(key): unquote(value) for key, value in parse_qsl(metadata)}
        now = datetime.now(UTC).isoformat()
        facts = {"startedAt": now, "endAt": now, "cpuCount": 1, "memoryMB": 512, "diskSizeMB": 1000}
        facts |= {"pausedRetentionSeconds": None, "expiresAt": None}
        found = [each for each in self.sandboxes.values() if wanted.items() <= each.request.metadata.items()]
        return [models.ListedSandbox.from_dict(_described(s) | facts | {"state": s.state}).to_dict() for s in found]

    async def _connect(self, id: str, request: Request):
        if not (sandbox := self.sandboxes.get(id)):
            return _error(404, "Not found")
        timeout = models.ConnectSandboxV2.from_dict(await request.json()).timeout
        sandbox.deadline = max(sandbox.deadline, time.monotonic() + timeout)
        return _described(sandbox)

    async def _set_timeout(self, id: str, request: Request):
        if not (sandbox := self.running({"e2b-sandbox-id": id})):
            return _error(404, "Not found")
        sandbox.deadline = time.monotonic() + models.SandboxTimeoutRequest.from_dict(await request.json()).timeout
        return Response(status_code=204)

    def kill(self, id: str):
        if not (sandbox := self.sandboxes.pop(id, None)):
            return _error(404, "Not found")
        sandbox.close()
        return Response(status_code=204)

    async def _read(self, path: str, request: Request):
        if not (sandbox := self.running(request.headers)):
            return _error(502, "The sandbox is not running")
        return Response((await (await sandbox.spawn("cat", path, stdout=subprocess.PIPE)).communicate())[0])

    async def _write(self, path: str, request: Request):
        if not (sandbox := self.running(request.headers)):
            return _error(502, "The sandbox is not running")
        writer = await sandbox.spawn("sh", "-c", 'cat > "$0"', path, stdin=subprocess.PIPE)
        await writer.communicate(await request.body())
        return [{"name": path.rpartition("/")[2], "type": "file", "path": path}]


def _described(sandbox):
    return models.Sandbox(sandbox.request.template_id, sandbox.id, "client", "0.6.4").to_dict()


def _error(status, message):
    return JSONResponse(models.Error(status, message).to_dict(), status)


@contextmanager
def running_e2b():
    service = Service()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        service.env = {"E2B_API_KEY": KEY, "E2B_API_URL": url, "E2B_SANDBOX_URL": url}
        server = uvicorn.Server(uvicorn.Config(service.app, log_level="warning", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            until(lambda: server.started)
            yield service
        finally:
            for id in list(service.sandboxes):
                service.kill(id)
            server.should_exit = True
            thread.join()
