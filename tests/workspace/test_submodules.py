import pytest

from doggedly.model.errors import SetupError


@pytest.fixture
def nested(desk):
    """lib and lib/deep, with relative URLs that lead nowhere, and a commit that only this checkout has."""
    desk.init()
    desk.user("""git init -q ../deep; git init -q ../lib; (cd ../deep; echo d >d; save)
        (cd ../lib; echo l >l; git submodule -q add ../deep deep; save)
        git submodule -q add ../lib lib; git submodule -q update --init --recursive
        (cd lib; echo local >l; save); save; rm -rf ../deep ../lib""")
    return desk


def test_submodules_are_there_offline(nested):
    nested.start()
    script = "git submodule -q update --init --recursive; git status -s; cat lib/l lib/deep/d"
    assert nested.agent(script) == "local\nd"
    assert nested.session("rm -rf lib/deep/.git") == nested.base


@pytest.mark.parametrize("then", ["true", "(cd lib/deep; save); (cd lib; save); save"])
def test_edits_inside_are_carried_to_the_user(nested, then):
    nested.start()
    commit = nested.session(f"echo new >lib/deep/d; {then}")
    assert nested.hub.changed(nested.base, commit) == ["lib/deep/d"]
    nested.lane.checkout(nested.base)
    assert nested.agent("git status -s; cat lib/deep/d") == "d"
    assert nested.deliver(commit) is None
    script = "git status -s; git switch -q doggedly/r; git submodule -q update --recursive; cat lib/deep/d"
    assert nested.user(script) == "new"


def test_edits_inside_are_merged(nested):
    nested.start()
    ours = nested.session("echo 1 >lib/l")
    clean = nested.hub.merge(ours, nested.session("echo 2 >lib/deep/d"), "M")
    assert clean.conflicts == []
    nested.lane.checkout(clean.commit)
    assert nested.agent("cat lib/l lib/deep/d") == "1\n2"
    assert nested.hub.merge(ours, nested.session("echo 2 >lib/l"), "M").conflicts == ["lib/l"]


def test_a_submodule_can_be_moved_back_or_removed(nested):
    nested.start()
    older = nested.session("git -C lib checkout -q HEAD~")
    assert nested.hub.git.text("rev-parse", f"{older}:lib") == nested.user("git -C lib rev-parse HEAD~")
    removed = nested.session("rm -rf lib")
    assert "lib" not in nested.files(removed)
    nested.lane.checkout(removed)
    assert not nested.lane.checkout(nested.base)
    assert nested.agent("cat lib/deep/d") == "d"


def test_dirty_reaches_into_submodules(nested):
    nested.user("echo dirty >lib/deep/d")
    nested.start(dirty=True)
    assert nested.agent("cat lib/deep/d") == "dirty"
    assert nested.deliver(nested.base) is None
    assert nested.user("git -C lib/deep show doggedly/r:d") == "dirty"


def test_a_linked_worktree_uses_the_main_checkouts_submodules(nested):
    nested.user("git worktree add -q ../linked")
    nested.start(repo=nested.root / "linked")
    assert nested.agent("cat lib/deep/d") == "d"


def test_a_submodule_that_lacks_its_commit_says_the_fix(nested):
    nested.user(f"git update-index --cacheinfo 160000,{'1' * 40},lib; git commit -qm Newer")
    with pytest.raises(SetupError, match="git submodule update --init --recursive"):
        nested.pin()


def test_a_submodule_that_was_never_checked_out_is_empty_and_stays_one_when_fetched(nested):
    nested.user("git clone -q . ../clone")
    nested.start(repo=nested.root / "clone")
    assert (nested.lane.empty_submodules(), "lib is not checked out" in nested.origin.notices[0]) == (["lib"], True)
    fetch = f"git config submodule.lib.url '{nested.repo}/lib'; git -c protocol.file.allow=always submodule -q update"
    assert nested.hub.changed(nested.base, nested.session(f"{fetch}; cp lib/l new")) == ["new"]
    assert nested.show(nested.session(f"{fetch}; echo edited >lib/l"), "lib/l") == "edited"


def test_a_link_to_nothing_is_an_empty_folder(desk):
    desk.init()
    desk.user(f"git update-index --add --cacheinfo 160000,{'1' * 40},stray; git commit -qm Stray; mkdir stray")
    desk.start()
    assert "stray" in desk.origin.notices[0]
    assert desk.session("test -d stray") == desk.base
    assert "stray/x" in desk.files(desk.session("touch stray/x"))
