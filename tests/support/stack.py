"""A Doggedly home with a stack of its own, driven through the command."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from doggedly.host.process_ids import identify
from doggedly.host.settings import Settings
from doggedly.host.stack.binary import temporal_binary
from doggedly.host.stack.connect import stop_stack
from doggedly.host.stack.state import read_state


def until(condition, seconds=120, interval=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(interval)
    return value


class Home:
    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.root, self.settings = root, Settings(home=root / "a home", store=None)
        self.program = str(Path(sys.executable).with_name("doggedly"))
        self.env = {
            "PATH": f"{temporal_binary().parent}{os.pathsep}{os.defpath}",
            "HOME": str(root),
            "DOGGEDLY_HOME": str(self.settings.home),
            "DOGGEDLY_KEEP_AWAKE": "false",
        }
        self.started = []

    def start(self, *args, **env):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.started.append(subprocess.Popen([self.program, *args], cwd=self.root, env=self.env | env, **pipes))
        return self.started[-1]

    def cli(self, *args, code=0, **env):
        process = self.start(*args, **env)
        output = process.communicate(timeout=200)[0]
        assert (process.returncode, "Traceback" in output) == (code, False), output
        return output

    def status(self):
        return json.loads(self.cli("status", "--json"))

    def up(self, **env):
        self.cli("up", **env)
        return self.status()

    def temporal(self, *args):
        command = ["temporal", *args, "--address", self.state.address, "-o", "json"]
        return json.loads(subprocess.check_output(command, env=self.env, timeout=120))

    def signal(self, run, name, payload):
        command = ["temporal", "workflow", "signal", "-w", run, "--name", name, "--input", json.dumps(payload)]
        subprocess.run([*command, "--address", self.state.address], env=self.env, check=True, timeout=120)

    @property
    def state(self):
        return read_state(self.settings)

    def worker_starts(self, role):
        """How often a worker has got as far as polling."""
        log = self.settings.logs / f"{role}-worker.log"
        return log.read_text().count('"worker started"') if log.exists() else 0

    def processes(self):
        """Every process that has this home on its command line."""
        return [
            process.pid
            for process in psutil.process_iter(["cmdline"])
            if str(self.settings.home) in " ".join(process.info["cmdline"] or [])
        ]

    def kill(self, *pids):
        identities = {pid: identify(pid) for pid in pids}
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        until(lambda: all(identify(pid) != identity for pid, identity in identities.items()))

    def close(self):
        for process in self.started:
            with process:
                process.terminate()
        stop_stack(self.settings)
