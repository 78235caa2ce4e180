"""A Doggedly home with a stack of its own, driven through the command."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
from temporalio.client import Client
from temporalio.envconfig import ClientConfig

from doggedly.host.process_ids import identify
from doggedly.host.settings import Settings
from doggedly.host.stack.access import client_env, read_token
from doggedly.host.stack.binary import temporal_binary
from doggedly.host.stack.connect import stop_stack
from doggedly.host.stack.state import NAMESPACE, read_state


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
        return json.loads(self.command(*args, "-o", "json"))

    def command(self, *args):
        """Runs `temporal` as the owner does after `doggedly env`."""
        return subprocess.check_output(["temporal", *args], env=self.env | self.client_env, timeout=120)

    async def client(self, **options):
        """A plain SDK client of the owner's."""
        config = ClientConfig.load_client_connect_config(disable_file=True, override_env_vars=self.client_env)
        return await Client.connect(**config, **options)

    @property
    def client_env(self):
        return client_env(self.state.address, NAMESPACE, read_token(self.settings.stack_dir))

    @property
    def cluster_env(self):
        """The variables with which another home takes this stack for a cluster."""
        return self.client_env | {"TEMPORAL_API_KEY": read_token(self.settings.stack_dir)}

    def signal(self, run, name, payload):
        self.command("workflow", "signal", "-w", run, "--name", name, "--input", json.dumps(payload))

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
