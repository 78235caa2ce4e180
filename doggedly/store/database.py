"""Opens the database, brings it up to date, and hands out transactions."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock

from doggedly.model.errors import SetupError

REVISION = "0001"
"""The newest migration. Naming it here spares every command the import of Alembic."""

_MIGRATION_LOCK = 0x646F6767


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self._sqlite = self.engine.dialect.name == "sqlite"
        # SQLite makes a second writer poll. Threads of one process queue here instead.
        self._one_writer: AbstractContextManager[Any] = threading.Lock() if self._sqlite else nullcontext()
        try:
            self._migrate()
        except sa.exc.DBAPIError as error:
            raise SetupError(
                f"cannot open the store at {self.engine.url}: {str(error.orig).strip()}\n"
                "Check DOGGEDLY_STORE, and that the database is up and writable."
            ) from error

    def reading(self) -> sa.Connection:
        return self.engine.connect()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._one_writer, self.engine.begin() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _migrate(self) -> None:
        with self._setting_up(), self.reading() as connection:
            if self._sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            versioned = sa.inspect(connection).has_table("alembic_version")
            if versioned and connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() == REVISION:
                return
        self._upgrade()

    def _setting_up(self) -> AbstractContextManager[Any]:
        """SQLite does not wait for its lock when two processes switch a new file to WAL at once."""
        return FileLock(f"{self.engine.url.database}.lock") if self._sqlite else nullcontext()

    def _upgrade(self) -> None:
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self.writing() as connection:
            if not self._sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise SetupError(
                    f"the store at {self.engine.url} was written by a newer Doggedly. Upgrade this one."
                ) from error


def _engine(text: str) -> sa.Engine:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        Path(url.database).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # With no isolation level the driver begins no transaction, and `writing` can take the lock up front.
        return sa.create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, max_overflow=-1)
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise SetupError("DOGGEDLY_STORE must be a URL such as sqlite:////path/store.db or postgresql://user@host/db.")
    try:
        return sa.create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True)
    except ImportError as error:
        raise SetupError("a PostgreSQL store needs its driver: pip install 'psycopg[binary]'") from error
