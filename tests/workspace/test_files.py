"""The worker's file operations, on what an agent may have put in a file's place."""

import os

import pytest

from doggedly.workspace import files

LEFT = {
    "link": lambda path, outside: path.symlink_to(outside),
    "broken link": lambda path, outside: path.symlink_to(outside.with_name("new")),
    "pipe": lambda path, outside: os.mkfifo(path),
    "folder": lambda path, outside: (path / "inner").mkdir(parents=True),
    "nothing": lambda path, outside: None,
}


@pytest.fixture(params=LEFT)
def path(request, tmp_path):
    (outside := tmp_path / "outside").write_text("mine")
    LEFT[request.param](tmp_path / "log", outside)
    yield tmp_path / "log"
    assert (outside.read_text(), (tmp_path / "new").exists()) == ("mine", False)


def test_it_reads_as_empty(path):
    assert files.tail(path, 100) == b""


def test_a_new_file_takes_its_place(path):
    with files.create(path) as file:
        file.write(b"written")
    assert files.tail(path, 3) == b"ten"


def test_appending_starts_a_file(path):
    files.append(path, b"1")
    files.append(path, b"2")
    assert files.tail(path, 100) == b"12"
