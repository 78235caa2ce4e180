"""A throw-away PostgreSQL server that listens only on a Unix socket in a temporary folder."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest


class Postgres:
    def __init__(self, folder):
        self._folder, self._numbers = folder, itertools.count()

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

        def run(program, *arguments):
            command = [installed[-1].with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, cwd=folder, user=user, env={"LC_ALL": "C"}, check=True, timeout=90)

        run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--no-sync")
        options = f"-c listen_addresses='' -c unix_socket_directories={folder} -c fsync=off"
        try:
            run("pg_ctl", "start", "--log", f"{folder}/log", "--options", options)
            yield Postgres(folder)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
