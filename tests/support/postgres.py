"""A throw-away PostgreSQL server that listens only on a Unix socket in a temporary folder."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest


class Postgres:
    def __init__(self, folder, programs, user):
        self._folder, self._programs, self._user, self._numbers = folder, programs, user, itertools.count()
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

    def url(self, database, login="tester"):
        return f"postgresql://{login}@/{database}?host={self._folder}"

    def create(self, options=""):
        """The URL of a new, empty database."""
        name = f"db{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


@contextmanager
def running_postgres():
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
