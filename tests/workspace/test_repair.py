"""What a power cut or a case-insensitive file system does to hubs and lanes."""

from hypothesis import given, settings
from hypothesis import strategies as st

from doggedly.workspace.repair import repair_hub
from doggedly.workspace.worktree.damage import looks_damaged
from doggedly.workspace.worktree.spelling import respelled


def empty(desk, commit):
    loose = desk.hub.path / "objects" / commit[:2] / commit[2:]
    loose.unlink()
    loose.touch()


def test_a_sound_hub_is_left_alone(started):
    started.session("echo 1 > a")
    assert not repair_hub(started.hub.path, started.env).changed


def test_an_empty_object_comes_back_from_the_users_repository(started):
    commit = started.session("echo 1 > a")
    assert started.deliver(commit) is None
    empty(started, commit)
    repair = repair_hub(started.hub.path, started.env)
    assert (repair.objects, repair.lost_refs, started.show(commit, "a")) == (1, [], "1")


def test_a_ref_to_what_is_lost_is_dropped_so_that_new_runs_work(started):
    empty(started, started.session("echo 1 > a"))
    (started.hub.path / "refs/doggedly/r/emptied").touch()
    assert len(repair_hub(started.hub.path, started.env).lost_refs) >= 2
    started.hub.git.run("fsck")
    assert started.pin(run="next").base == started.base


@settings(derandomize=True)
@given(st.text(min_size=1).map(str.encode).filter(lambda text: b"\0" not in text), st.integers(0, 3))
def test_nothing_zeros_and_whole_blocks_are_damage_and_an_edit_is_not(text, blocks):
    saved = text * 20_000
    assert all(looks_damaged(left, saved) for left in (bytes(len(saved)), saved[: blocks * 4096], text + bytes(9)))
    assert not looks_damaged(saved + b"more", saved)


def test_a_rename_of_letter_case_is_seen_unless_the_index_has_both_spellings():
    disk = {"": ["README.md", "Src", "makefile"], "Src": ["App.py", "b.py"]}
    paths = ["readme.md", "src/app.py", "src/b.py", "Makefile", "makefile", "gone"]
    expected = {"readme.md": "README.md", "src/app.py": "Src/App.py", "src/b.py": "Src/b.py"}
    assert respelled(paths, lambda folder: disk.get(folder, [])) == expected
