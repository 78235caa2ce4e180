"""The home's permissions, the place of its lanes, and the record of its children."""

import subprocess

import pytest

from doggedly.host.children import record_child
from doggedly.host.containers import end_attempts
from doggedly.host.lanes import make_lanes_folder
from doggedly.host.processes import is_foreign, new_tag
from doggedly.host.settings import Settings


def test_a_home_that_was_open_is_closed(tmp_path):
    (home := tmp_path / "home").mkdir(mode=0o755)
    Settings(home=home).make_home()
    assert home.stat().st_mode & 0o777 == 0o700


def test_new_lanes_leave_a_home_with_a_space_and_old_ones_stay(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    home = tmp_path / "Application Support"
    (old := home / "runs/old/lanes").mkdir(parents=True)
    assert make_lanes_folder(home, old.parent) == old
    assert " " not in str(new := make_lanes_folder(home, home / "runs/new"))
    assert (home / "runs/new/lanes").resolve() == new


@pytest.mark.program
def test_a_child_whose_variables_cannot_be_read_is_still_ended(tmp_path):
    tag = new_tag(Settings(home=tmp_path), "run", "lane")
    with subprocess.Popen(["/bin/cat"], env={}, stdin=subprocess.PIPE, start_new_session=True) as child:
        assert is_foreign(child.pid, tag)
        record_child(child.pid, tag.env())
        end_attempts(tmp_path, tag.__eq__)
        assert child.wait() == -9
