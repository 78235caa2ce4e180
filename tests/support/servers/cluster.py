"""A cluster on one machine: PostgreSQL on a bridge, and the servers and each worker in a network namespace."""

import os
import random
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from doggedly.host.settings import Settings
from doggedly.host.stack.binary import temporal_binary
from doggedly.worker.server import server_command
from tests.support.project import Project
from tests.support.servers.postgres import running_postgres
from tests.support.stack import Home, until

# What a worker may not see is covered in its own mount namespace, which `ip netns exec` makes.
_APART = 'mount --bind "$1" "$2" && mount -t tmpfs none "$3" && mount -t tmpfs none "$4" && shift 4 && exec "$@"'


def ip(command):
    subprocess.run(["ip", *command.split()], check=True, capture_output=True)


class Worker:
    """Every one has its home at the same path, as in containers, and no other folder of the test's but the marks."""

    def __init__(self, cluster, name, number):
        self.cluster, self.name, self.process = cluster, name, None
        self.space, self.address = cluster.machine(number)
        self.home, self.log = cluster.root / "disks" / name, cluster.root / f"{name}.log"
        self.home.mkdir(parents=True)

    def start(self, *flags, **env):
        cluster, root = self.cluster, self.cluster.root
        folders = [self.home, root / "worker-home", root / "disks", root / "laptop"]
        command = ["ip", "netns", "exec", self.space, "sh", "-c", _APART, "sh", *folders, cluster.program]
        env = {"DOGGEDLY_HOME": str(root / "worker-home"), "WORKER": self.name, "DOGGEDLY_HEALTH_PORT": "8080", **env}
        self.log.write_text("")
        self.process = cluster.spawn([*command, "worker", "--role", "activity", *flags], self.log, env)
        until(lambda: "worker started" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def cut_off(self):
        ip(f"link set {self.space} nomaster")

    def reconnect(self):
        ip(f"link set {self.space} master {self.cluster.bridge}")


class Cluster:
    def __init__(self, root, stack):
        self.root, self.stack, self.workers = root, stack, []
        number = random.SystemRandom().randrange(512)
        self.bridge, self.network = f"dg{number}", f"198.{18 + number // 256}.{number % 256}"  # Kept for tests.
        self.address = f"{self.network}.1"
        try:
            ip(f"link add {self.bridge} up type bridge")
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("network namespaces need root and iproute2")
        stack.callback(ip, f"link delete {self.bridge}")
        ip(f"address add {self.address}/24 dev {self.bridge}")
        for folder in ("marks", "user", "worker-home"):
            (root / folder).mkdir()
        stack.enter_context(running_postgres()).open_to(self.address)
        space, server = self.machine(254)
        self.laptop = Home(root / "laptop")
        self.program, self.hub = self.laptop.program, root / "laptop" / "server" / "hub.git"
        self.env = self.laptop.env | {
            "PATH": f"{self.laptop.env['PATH']}:/usr/sbin",
            "HOME": str(root / "user"),
            "MARKS": str(root / "marks"),
            "TEMPORAL_ADDRESS": f"{server}:7233",
            "DOGGEDLY_STORE": f"postgresql://tester@{self.address}/postgres",
            "DOGGEDLY_HUB": f"git://{server}/hub.git",
        }
        self.laptop.env = self.env
        self.laptop.settings = Settings(home=self.laptop.settings.home, store=self.env["DOGGEDLY_STORE"])
        self._serve(space)

    def _serve(self, space):
        subprocess.run(["git", "init", "-q", "--bare", self.hub], check=True)
        daemon = ["git", "daemon", "--export-all", "--enable=receive-pack", f"--base-path={self.hub.parent}"]
        self.spawn(["ip", "netns", "exec", space, *daemon], self.root / "git.log")
        server = server_command(temporal_binary(), self.root / "laptop" / "temporal.db", 7233, 8233)
        server[server.index("--ip") + 1] = "0.0.0.0"
        self.spawn(["ip", "netns", "exec", space, *server], self.root / "temporal.log")
        until(lambda: subprocess.run([self.program, "up"], env=self.env, capture_output=True).returncode == 0)
        self.spawn([self.program, "worker", "--role", "workflow"], self.root / "workflows.log")

    def machine(self, number):
        """A network namespace on the bridge, and its address."""
        space, address = f"{self.bridge}-{number}", f"{self.network}.{number}"
        ip(f"netns add {space}")
        self.stack.callback(ip, f"netns delete {space}")
        ip(f"link add {space} master {self.bridge} up type veth peer name eth0 netns {space}")
        for command in (f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up"):
            ip(f"-n {space} {command}")
        return space, address

    def spawn(self, command, log, env=None):
        with log.open("a") as output:
            process = subprocess.Popen(command, env=self.env | (env or {}), cwd="/", stdout=output, stderr=output)
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)
        return process

    def worker(self, name):
        self.workers.append(Worker(self, name, len(self.workers) + 2))
        return self.workers[-1]

    def project(self, name):
        """Its repository is on the laptop. Its agents are programs that the workers have too."""
        (folder := self.root / "laptop" / name).mkdir()
        project = Project(self.laptop, folder)
        project.root, project.marks = self.root, self.root / "marks"
        for mark in project.marks.iterdir():
            shutil.rmtree(mark) if mark.is_dir() else mark.unlink()
        return project

    def refs(self, run):
        command = ["git", "-C", self.hub, "for-each-ref", "--format=%(refname)", f"refs/doggedly/{run}"]
        return subprocess.check_output(command, env={"PATH": os.defpath}, text=True).split()


@contextmanager
def running_cluster(root):
    with ExitStack() as stack:
        yield Cluster(root, stack)
