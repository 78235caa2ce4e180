import sys

import pytest

from doggedly.host.settings import Settings
from doggedly.host.stack import binary
from doggedly.host.stack.database import choose_program, prepare
from doggedly.host.stack.state import database, make_folders
from doggedly.model.errors import SetupError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("PATH", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


def program(path, script):
    path.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}")
    path.chmod(0o755)
    return path


def server(version):
    return f"echo 'temporal version 1.0.0 (Server {version}.0, UI 2.0.0)'"


@pytest.mark.program
def test_the_program_on_path_is_taken(folder):
    assert binary.find_temporal() is None
    assert program(folder / "temporal", server(binary.SERVER)) == binary.temporal_binary()


@pytest.mark.program
def test_only_the_version_that_made_the_database_opens_it(folder, monkeypatch):
    settings = Settings(home=folder / "home")
    make_folders(settings)
    first = program(folder / "temporal", server("1.20"))
    prepare(settings, first)
    database(settings).touch()
    (folder / "newer").mkdir()
    program(folder / "newer/temporal", server(binary.SERVER))
    monkeypatch.setenv("PATH", f"{folder / 'newer'}:{folder}")
    assert choose_program(settings) == first
    first.unlink()
    with pytest.raises(SetupError, match=r"made by Temporal server 1\.20"):
        choose_program(settings)


@pytest.mark.program
def test_it_is_installed_once_and_leaves_only_the_program(folder, monkeypatch, capsys):
    download = (
        f'mkdir -p "$4/prefix/bin" && cp {program(folder / "new", server(binary.SERVER))} "$4/prefix/bin/temporal"'
    )
    monkeypatch.setattr(sys, "executable", str(program(folder / "python", download)))

    installed = binary.temporal_binary()
    assert binary.temporal_binary() == installed
    assert {path.name for path in installed.parent.iterdir()} - {"install.lock"} == {"temporal"}
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("Installing")) == ("", 1)


@pytest.mark.program
def test_a_failed_download_names_the_cause_and_the_other_ways(folder, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(program(folder / "python", "echo no network >&2; exit 1")))
    with pytest.raises(SetupError, match=r"(?s)no network.*brew install temporal.*TEMPORAL_ADDRESS"):
        binary.temporal_binary()
    assert binary.find_temporal() is None
