"""Reads the settings in a task's `workspace.copy` files, so that the secrets among them are redacted."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from doggedly.core.secrets import settings_in
from doggedly.workspace.ignore import DEPENDENCIES

_MAX_FILES = 200
"""Of one copied folder. One with more holds data."""
_MAX_BYTES = 256_000
_DATA = (".csv", ".tsv", ".jsonl", ".log", ".md", ".html", ".js", ".map", ".lock")


def copied_settings(repo: Path, entries: Sequence[str]) -> list[dict[str, str]]:
    found = []
    for entry in entries:
        for file in islice(_files(repo / entry), _MAX_FILES):
            with suppress(OSError):
                stat = file.stat()
                if stat.st_size <= _MAX_BYTES and file.suffix.lower() not in _DATA and file.is_file():
                    found += _settings(file, stat.st_mtime_ns, stat.st_size)
    return found


def _files(path: Path) -> Iterator[Path]:
    yield path
    for top, folders, names in os.walk(path):
        folders[:] = [] if "pyvenv.cfg" in names or Path(top).name == DEPENDENCIES else sorted(folders)
        yield from (Path(top, name) for name in sorted(names))


@lru_cache(maxsize=2000)
def _settings(file: Path, modified: int, size: int) -> list[dict[str, str]]:
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    return [] if "\0" in text else settings_in(text)
