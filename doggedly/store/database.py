"""Opens the database, brings it up to date, and hands out transactions."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock

from doggedly.host.install import install_command
from doggedly.host.processes import SANDBOX_VARIABLE
from doggedly.model.errors import SetupError

REVISION = "0001"
"""The newest migration. Naming it here spares every command the import of Alembic."""

_ADVISORY_LOCK = 0x646F6767
_LIBPQ_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "20", "tcp_user_timeout": "30000"}
# A worker that is cut off or frozen in a transaction must not keep its run's row locked.
_SHORT_LEASE = "SET LOCAL idle_in_transaction_session_timeout = '20s'"
_UNREACHABLE = "Check DOGGEDLY_STORE, and that the database is up, writable and used by nothing else."
_HIDDEN = "The sandbox hides it from agents and checks. Only a person can see and steer runs, from their own shell."
_NOT_A_URL = "DOGGEDLY_STORE must be a URL such as sqlite:////path/store.db or postgresql://user@host/db."


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self._sqlite = self.engine.dialect.name == "sqlite"
        # A URL prints without its password, but with its query, which can hold one too.
        self._place = self.engine.url.database if self._sqlite else self.engine.url.set(query={})
        # SQLite makes a second writer poll. Threads of one process queue here instead.
        self._one_writer: AbstractContextManager[Any] = threading.Lock() if self._sqlite else nullcontext()
        try:
            self._migrate()
        except (sa.exc.DBAPIError, OSError) as error:
            cause = str(getattr(error, "orig", error)).strip()
            advice = _HIDDEN if SANDBOX_VARIABLE in os.environ else _UNREACHABLE
            raise SetupError(f"cannot open the store at {self._place}: {cause}\n{advice}") from error

    def reading(self) -> sa.Connection:
        return self.engine.connect()

    @contextmanager
    def writing(self, *, in_turn: bool = False) -> Iterator[sa.Connection]:
        """A write transaction. Those that are `in_turn` wait for each other, for work that has no row to lock yet."""
        with self._one_writer, self.engine.begin() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif in_turn:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            else:
                connection.exec_driver_sql(_SHORT_LEASE)
            yield connection

    @contextmanager
    def erasing(self) -> Iterator[sa.Connection]:
        """A write transaction whose deleted rows do not linger in SQLite's files."""
        with self.writing() as connection:
            if self._sqlite:
                connection.exec_driver_sql("PRAGMA secure_delete=ON")
            yield connection
        if self._sqlite:
            with self.reading() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _migrate(self) -> None:
        with self._setting_up(), self.reading() as connection:
            if self._sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            versioned = sa.inspect(connection).has_table("alembic_version")
            found = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) if versioned else None
        if found and not re.fullmatch(r"\d{4}", found):
            raise SetupError(f"{self._place} is another program's database. Point DOGGEDLY_STORE at an empty one.")
        if found and found > REVISION:
            raise SetupError(f"the store at {self._place} was written by a newer Doggedly. Upgrade this one.")
        if found != REVISION:
            self._upgrade()

    def _setting_up(self) -> AbstractContextManager[Any]:
        """A file lock, because SQLite does not wait for its own when two processes switch a new file to WAL at once."""
        if not self._sqlite:
            return nullcontext()
        Path(str(self._place)).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with suppress(FileExistsError):  # SQLite gives its other files the same mode.
            Path(str(self._place)).touch(mode=0o600, exist_ok=False)
        return FileLock(f"{self._place}.lock")

    def _upgrade(self) -> None:
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self.writing(in_turn=True) as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")


def _engine(text: str) -> sa.Engine:
    try:
        return _engine_for(sa.make_url(text))
    except (sa.exc.ArgumentError, ValueError):
        raise SetupError(_NOT_A_URL) from None  # The cause may quote the password.
    except ImportError as error:
        raise SetupError(f"a PostgreSQL store needs its driver: {install_command('postgres')}") from error


def _engine_for(url: sa.URL) -> sa.Engine:
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database and url.database != ":memory:":
        # With no isolation level the driver begins no transaction, and `writing` can take the lock up front.
        options = {"timeout": 60, "isolation_level": None}
        return sa.create_engine(url.set(drivername="sqlite"), connect_args=options, max_overflow=-1)
    if backend not in ("postgres", "postgresql"):
        raise SetupError(_NOT_A_URL)
    if "@" in f"{url.host}{url.database}":  # Part of the password would be taken for the host, and be printed.
        raise SetupError("DOGGEDLY_STORE has an `@` too many. In a password, write it as %40.")
    query = {**_LIBPQ_DEFAULTS, **url.query, "client_encoding": "utf8"}
    return sa.create_engine(url.set(drivername="postgresql+psycopg", query=query), pool_pre_ping=True)
