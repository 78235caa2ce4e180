import sys

import pytest

from doggedly.cli import main
from tests.support.recorded import NASTY, Recorded


@pytest.fixture
def r(tmp_path, monkeypatch):
    r = Recorded(tmp_path, name=NASTY)
    r.attempt("g.a", "a.txt")
    r.attempt("g.b", "rejected.txt", accepted=False)
    for name in ("DOGGEDLY_STORE", "TEMPORAL_ADDRESS"):
        monkeypatch.delenv(name, raising=False)
    for name, value in r.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(r.repo)
    return r


@pytest.fixture
def cli(monkeypatch, capsys):
    def call(*args, code=0):
        monkeypatch.setattr(sys, "argv", ["doggedly", *args])
        with pytest.raises(SystemExit) as exit:
            main()
        printed = capsys.readouterr()
        assert exit.value.code == code, printed
        return printed

    return call
