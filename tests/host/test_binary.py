import sys

import pytest

from doggedly.host.stack import binary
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


def test_the_program_on_path_is_taken(folder):
    assert binary.find_temporal() is None
    assert program(folder / "temporal", "") == binary.temporal_binary()


@pytest.mark.program
def test_it_is_installed_once_and_leaves_only_the_program(folder, monkeypatch, capsys):
    download = 'mkdir -p "$4/prefix/bin" && touch "$4/prefix/bin/temporal" && chmod +x "$4/prefix/bin/temporal"'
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
