"""Throw-away PostgreSQL servers: in a container on loopback, or on a Unix socket in a temporary folder."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

IMAGE = "postgres:16"


class Databases:
    def __init__(self, place):
        self._place, self._numbers = place, itertools.count()

    def url(self, database, login="tester"):
        return f"postgresql://{login}@/{database}?{self._place}"

    def create(self, options=""):
        """The URL of a new, empty database."""
        name = f"db{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


class Postgres(Databases):
    def __init__(self, folder, programs, user):
        super().__init__(f"host={folder}")
        self._folder, self._programs, self._user = folder, programs, user
        self._server = None

    @property
    def pid(self):
        return self._server.pid

    def initialize(self):
        assert self._spawn("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--no-sync").wait(90) == 0

    def open_to(self, address):
        """Starts it again, so that it also serves the network of this address."""
        self.stop()
        Path(self._folder, "data", "pg_hba.conf").write_text(f"local all all trust\nhost all all {address}/24 trust\n")
        self.start(address)

    def start(self, address=""):
        """Also after a kill. It is our child, as a dead one that nobody reaps would keep the next from starting."""
        deadline = time.monotonic() + 90
        while True:
            if self._server is None or self._server.poll() is not None:
                self._server = self._spawn("postgres", "-h", address, "-k", self._folder, "-F")
            try:
                return psycopg.connect(self.url("postgres")).close()
            except psycopg.OperationalError:
                assert time.monotonic() < deadline, Path(self._folder, "log").read_text()
                time.sleep(0.1)

    def stop(self):
        if self._server:
            self._server.send_signal(signal.SIGQUIT)
            self._server.wait(90)

    def _spawn(self, program, *arguments):
        command = [self._programs / program, "-D", f"{self._folder}/data", *arguments]
        with Path(self._folder, "log").open("a") as log:
            return subprocess.Popen(
                command, cwd=self._folder, user=self._user, env={"LC_ALL": "C"}, stdout=log, stderr=log
            )


def any_postgres():
    """In a container if this machine's engine has the image, and otherwise from the local programs."""
    return _in_a_container() if _engine_has(IMAGE) else running_postgres()


def _engine_has(image):
    address = os.environ.get("DOCKER_HOST") or "unix:///var/run/docker.sock"
    if not (address.startswith("unix://") and Path(address.removeprefix("unix://")).exists()):
        return False
    import docker

    try:
        with closing(docker.DockerClient(address)) as engine:
            return bool(engine.images.get(image))
    except docker.errors.DockerException:
        return False


@contextmanager
def _in_a_container():
    from testcontainers.community.postgres import PostgresContainer
    from testcontainers.core.config import testcontainers_config

    testcontainers_config.ryuk_disabled = True  # It would have to be pulled.
    container = PostgresContainer(IMAGE, username="tester").with_env("POSTGRES_HOST_AUTH_METHOD", "trust")
    container.ports = {"5432/tcp": ("127.0.0.1",)}  # Its own methods publish on every interface.
    with container:
        yield Databases(f"host=127.0.0.1&port={container.get_docker_client().port(container.get_container_id(), 5432)}")


@contextmanager
def running_postgres():
    """From the local programs, so that a test can also kill it."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not installed:
        pytest.skip("PostgreSQL is not installed in /usr/lib/postgresql")
    # Not pytest's folder: a socket's path must be short, and another user must be able to reach it.
    with tempfile.TemporaryDirectory(prefix="pg", dir="/tmp") as folder:
        user = "nobody" if os.getuid() == 0 else None  # PostgreSQL refuses to run as root.
        if user:
            shutil.chown(folder, user)
        postgres = Postgres(folder, installed[-1].parent, user)
        postgres.initialize()
        try:
            postgres.start()
            yield postgres
        finally:
            postgres.stop()
