import shutil

import pytest

from doggedly.model.errors import SetupError

pytestmark = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")


@pytest.fixture
def large(desk):
    desk.init("git lfs install; git lfs track '*.bin'; echo old >old.bin")
    return desk


def test_lfs_files_make_the_round_trip_offline(large):
    large.user("echo dirty >dirty.bin")
    large.start(dirty=True)
    assert large.agent("git status -s; cat old.bin dirty.bin") == "old\ndirty"
    commit = large.session("echo draft >new.bin; save; echo new >new.bin")
    assert large.show(commit, "new.bin").startswith("version https://git-lfs")
    assert large.deliver(commit) is None
    script = "rm dirty.bin; git checkout -q doggedly/r; cat *.bin; git checkout -q HEAD~; cat new.bin"
    assert large.user(script).split() == ["dirty", "new", "old", "draft"]


def test_a_link_among_the_agents_objects_brings_nothing_into_the_hub(large):
    (large.home / "keys").mkdir()
    (large.home / "keys" / ("a" * 64)).write_text("the-private-key")
    large.start()
    objects = "mkdir -p .git/lfs/objects/aa"
    large.session(f"echo 1 >a; save; {objects}; ln -s {large.home}/keys .git/lfs/objects/aa/aa")
    assert list(large.home.parent.glob(f"**/lfs/objects/aa/aa/{'a' * 64}")) == [
        large.lane.path / ".git/lfs/objects/aa/aa" / ("a" * 64)
    ]


def test_missing_content_says_the_fix(large):
    large.user("rm -r .git/lfs/objects")
    with pytest.raises(SetupError, match=r"old\.bin.*git lfs fetch"):
        large.pin()


def test_a_missing_program_says_the_fix(large):
    (large.home / "git").symlink_to(shutil.which("git"))
    large.env["PATH"] = str(large.home)
    with pytest.raises(SetupError, match="git-lfs is not on PATH"):
        large.pin()
