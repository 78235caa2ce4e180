"""Looks for a text in all the files of a folder."""

import sqlite3
from contextlib import closing


def holders(folder, text):
    """Of a SQLite database only the rows count."""
    found = []
    for file in folder.rglob("*"):
        if file.is_file() and not file.name.endswith(("-wal", "-shm")):
            content = file.read_bytes()
            if content.startswith(b"SQLite format"):
                with closing(sqlite3.connect(file)) as db:
                    tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
                    content = repr([db.execute(f'SELECT * FROM "{name}"').fetchall() for name in tables]).encode()
            if text.encode() in content:
                found.append(file.relative_to(folder).as_posix())
    return found
