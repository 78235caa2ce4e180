import subprocess
import sys
import traceback
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from doggedly.model.errors import SetupError
from doggedly.model.events import Notice
from doggedly.model.payloads.run import RunOptions
from doggedly.store import database
from doggedly.store.runs import Store
from doggedly.store.tables import metadata, runs
from tests.support.events import AT

WRITER = """
import sys
from concurrent.futures import ThreadPoolExecutor
import alembic.command
from doggedly.model.events import UsageRecorded
from doggedly.model.payloads.run import RunOptions
from doggedly.store.runs import Store

def together():
    print(flush=True)
    input()

def write(n):
    call = UsageRecorded(at=0, session=f"{name} {n}", usage={"input_tokens": 3, "usd": 0.25})
    store.append("r", {f"{name} {n}": call, f"shared {n}": call.model_copy(update={"session": f"shared {n}"})})

url, name = sys.argv[1:]
together()
store = Store(url)
together()
print(store.register("r", name, {}, RunOptions(), {}), flush=True)
with ThreadPoolExecutor(3) as threads:
    list(threads.map(write, range(30)))
"""


@pytest.mark.program
def test_processes_that_migrate_register_and_write_at_once_leave_no_gap_and_no_double(url):
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        writers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", WRITER, url, n], **pipes)) for n in "abc"
        ]
        for _ in range(2):
            assert [writer.stdout.readline() for writer in writers] == ["\n"] * 3
            for writer in writers:
                writer.stdin.write("\n")
        assert sorted(writer.stdout.read() for writer in writers) == ["False\n", "False\n", "True\n"]
        assert [writer.wait() for writer in writers] == [0, 0, 0]
    with closing(Store(url)) as store, store.db.reading() as connection:
        events = list(store.events("r"))
        assert [event.cursor for event in events] == list(range(1, 121))
        assert {event.session for event in events} == {f"{who} {n}" for who in (*"abc", "shared") for n in range(30)}
        assert connection.execute(sa.select(runs.c.usd, runs.c.tokens)).one() == (30, 360)


def test_the_migrations_make_the_tables(store):
    scripts = ScriptDirectory(str(Path(database.__file__).with_name("migrations")))
    assert scripts.get_heads() == [database.REVISION]
    with store.db.reading() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []
        for table in metadata.tables.values():  # Alembic does not compare primary keys.
            key = sa.inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_a_store_of_a_newer_release_or_another_program_is_refused(store, url):
    for revision, message in {"9999": "newer Doggedly. Upgrade", "ae1027a6acf": "another program's"}.items():
        with store.db.writing() as connection:
            connection.execute(sa.text("UPDATE alembic_version SET version_num = :it"), {"it": revision})
        with pytest.raises(SetupError, match=message):
            Store(url)


def test_a_database_in_sql_ascii_holds_any_text(postgres):
    with closing(Store(postgres.create("ENCODING 'SQL_ASCII' TEMPLATE template0"))) as store:
        store.register("r", "x", {}, RunOptions(), {"k": Notice(at=AT, text="é🐕")})
        assert (store.ids(), [event.text for event in store.events("r")]) == (["r"], ["é🐕"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a URL"),
        ("TMP/store.db", "must be a URL"),
        ("host=TMP password=s3cret", "must be a URL"),
        ("mysql://me:s3cret@/db", "must be a URL"),
        ("sqlite://", "must be a URL"),
        ("sqlite:///:memory:", "must be a URL"),
        ("sqlite://me:s3cret@TMP/store.db", "must be a URL"),
        ("sqlite:///TMP", "unable to open"),
        ("sqlite:///TMP/text", "not a database"),
        ("sqlite:///TMP/text/store.db", "cannot open the store"),
        ("postgresql://me:s3cret/db?host=TMP", "must be a URL"),
        ("postgresql://me:x@s3cret@/db?host=TMP", "%40"),
        ("postgresql://me:x@/s3cret@/db?host=TMP", "%40"),
        ("postgresql://me:s3cret@/db?host=TMP", "database is up"),
        ("postgres://me@/db?host=TMP&password=s3cret", "database is up"),
        ("postgresql://me:s3cret@/db?host=TMP&port=x", "must be a URL"),
        ("postgresql://me:s3cret@/db?host=TMP&colour=red", "colour"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(text, message, tmp_path):
    (tmp_path / "text").write_text("some notes\n" * 50)
    with pytest.raises(SetupError, match=message) as raised:
        Store(text.replace("TMP", str(tmp_path)))
    assert "DOGGEDLY_STORE" in str(raised.value)
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))


def test_the_servers_refusal_is_passed_on(postgres):
    with pytest.raises(SetupError, match='database "absent" does not exist') as raised:
        Store(postgres.url("absent", login="tester:s3cret"))
    assert "s3cret" not in str(raised.value)
