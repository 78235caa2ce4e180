"""A cluster on loopback: Temporal, a hub, a workflow worker, and two activity workers that each have a network."""

import json
import os
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil
import sqlalchemy as sa

from benchmarks.chaos.relay import Network
from doggedly.worker.server import TUNING
from tests.support.stack import until

HOST = "127.0.0.1"


class Service:
    """A process that is started again when it dies, as by a service manager."""

    def __init__(self, command: list[str], env: dict[str, str], log: Path) -> None:
        self._command, self._env, self._log = command, env, log
        self._closed = threading.Event()
        self._child = self._spawn()
        self._keeper = threading.Thread(target=self._keep_running, daemon=True)
        self._keeper.start()

    @property
    def process(self) -> psutil.Process:
        return self._child

    def close(self) -> None:
        self._closed.set()
        self._keeper.join()
        if self._child.poll() is None:
            self._child.terminate()
            if psutil.wait_procs([self._child], timeout=40)[1]:
                self._child.kill()

    def _spawn(self) -> psutil.Popen:
        with self._log.open("ab") as log:
            return psutil.Popen(self._command, env=self._env, cwd="/", stdout=log, stderr=log, start_new_session=True)

    def _keep_running(self) -> None:
        while not self._closed.wait(1):
            if self._child.poll() is not None:
                self._child = self._spawn()


class Cluster:
    def __init__(self, folder: Path, store: str, stack: ExitStack) -> None:
        self._folder, self._stack, self._store = folder, stack, sa.make_url(store)
        self._ports = {"temporal": _free_port(), "hub": _free_port()}
        self.services: dict[str, list[Service]] = {}
        """By the name of the victim."""
        self.networks: dict[str, Network] = {}
        """By the name of the activity worker."""
        self.hub = folder / "hub.git"
        self.env = _addresses(store, **self._ports)
        """What a client needs."""

    def start(self) -> None:
        self._folder.mkdir()
        subprocess.run(["git", "init", "-q", "--bare", self.hub], check=True)
        daemon = ["git", "daemon", "--export-all", "--enable=receive-pack", f"--base-path={self._folder}"]
        self._serve("hub", "hub", [*daemon, "--reuseaddr", f"--listen={HOST}", f"--port={self._ports['hub']}"], {})
        server = [
            *("temporal", "server", "start-dev", "--headless", "--ip", HOST, "--port", str(self._ports["temporal"])),
            *("--db-filename", str(self._folder / "temporal.db"), "--sqlite-pragma", "journal_mode=WAL"),
            *(f"--dynamic-config-value={key}={json.dumps(value)}" for key, value in TUNING.items()),
        ]
        self._serve("server", "temporal", server, {})
        until(lambda: not subprocess.run(["doggedly", "up"], capture_output=True).returncode, interval=1)
        self._start_worker("workflow", "workflows", {})
        for name in ("east", "west"):
            network = self.networks[name] = self._stack.enter_context(closing(Network()))
            database = network.relay(f"{self._store.query['host']}/.s.PGSQL.5432")
            store = f"postgresql://{self._store.username}@{HOST}:{database}/{self._store.database}"
            ports = {server: network.relay((HOST, port)) for server, port in self._ports.items()}
            self._start_worker("activity", name, _addresses(store, **ports))

    def stop(self) -> None:
        self._stack.close()

    def _start_worker(self, role: str, name: str, env: dict[str, str]) -> None:
        (folder := self._folder / name).mkdir()
        env = env | {"HOME": str(folder), "DOGGEDLY_HOME": str(folder / "home")}
        self._serve(f"{role} worker", name, ["doggedly", "worker", "--role", role], env)

    def _serve(self, victim: str, name: str, command: list[str], env: dict[str, str]) -> None:
        service = Service(command, os.environ | env, self._folder / f"{name}.log")
        self.services.setdefault(victim, []).append(self._stack.enter_context(closing(service)))


@contextmanager
def cluster_in(folder: Path, store: str) -> Iterator[Cluster]:
    """Not yet started. `store` is a PostgreSQL database on a Unix socket."""
    with ExitStack() as stack:
        yield Cluster(folder, store, stack)


def _addresses(store: str, temporal: int, hub: int) -> dict[str, str]:
    return {
        "TEMPORAL_ADDRESS": f"{HOST}:{temporal}",
        "DOGGEDLY_STORE": store,
        "DOGGEDLY_HUB": f"git://{HOST}:{hub}/hub.git",
    }


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]
