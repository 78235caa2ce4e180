"""A real `doggedly serve`, and a client that has its token."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx

PROGRAM = str(Path(sys.executable).with_name("doggedly"))


class Site:
    def __init__(self, env, *flags):
        self.env, self.flags, self.port = {"PATH": os.defpath, "HOME": env["DOGGEDLY_HOME"]} | env, flags, 0
        self.start()
        self.http = httpx.Client(base_url=self.url, headers=self.bearer, timeout=120, trust_env=False)

    def start(self):
        command = [PROGRAM, "serve", "--json", "--port", str(self.port), *self.flags]
        self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE)
        said = json.loads(self.process.stdout.readline())
        self.url, self.token, self.port = said["url"], said["token"], httpx.URL(said["url"]).port
        self.bearer = {"Authorization": f"Bearer {self.token}"}

    def kill(self):
        with self.process:
            self.process.kill()

    def close(self):
        self.http.close()
        self.kill()

    def get(self, run, path, /, **query):
        return self.http.get(f"/api/runs/{run}/{path}", params=query).raise_for_status().json()

    def open(self, page, run=None):
        page.goto(f"{self.url}#token={self.token}" + (f"&run={run}" if run else ""))
