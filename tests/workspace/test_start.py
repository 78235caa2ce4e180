from concurrent.futures import ThreadPoolExecutor

import pytest

from doggedly.model.errors import InputError, SetupError
from doggedly.workspace import start

BASE = {".gitignore", "b", "src/a"}


def test_a_retry_gives_the_same_origin(desk):
    desk.init()
    desk.user("echo 1 >new")
    first = desk.pin(dirty=True)
    desk.user("echo 2 >new; save")
    assert desk.pin(dirty=True) == first


def test_runs_that_start_at_once_share_a_hub(desk):
    desk.init()
    with ThreadPoolExecutor(4) as pool:
        origins = list(pool.map(lambda run: desk.pin(run=run), "abcd"))
    assert {(origin.hub, origin.base) for origin in origins} == {(origins[0].hub, desk.user("git rev-parse HEAD"))}


def test_a_subfolder_of_a_detached_linked_worktree(desk):
    desk.init()
    desk.user("git worktree add -q --detach ../linked; cd ../linked; echo c >c; save")
    desk.start(repo=desk.root / "linked" / "src")
    assert desk.origin.repo == str(desk.root / "linked")
    assert desk.origin.hub == desk.pin(run="other").hub
    assert desk.deliver(desk.session("echo d >d")) is None
    assert desk.user("git show doggedly/r:c doggedly/r:d") == "c\nd"


def test_the_run_outlives_the_users_objects(desk):
    desk.init()
    desk.user("git tag -a v1 -m v1")
    desk.start()
    desk.user("rm -rf .git")
    desk.lane.remove()
    desk.lane.checkout(desk.base)
    assert desk.agent("git fsck --no-dangling 2>/dev/null; git describe") == "v1"


def test_the_notice_is_bounded(desk):
    desk.init()
    desk.user("for i in $(seq 10 39); do echo >f$i; done; mkdir .venv .doggedly; touch .venv/x .doggedly/x")
    desk.start()
    assert desk.files(desk.base) == BASE
    assert "f19 and 20 more. Pass --dirty" in desk.origin.notices[0]


def test_dirty_files_become_a_commit_and_nothing_of_the_users_changes(desk):
    desk.init()
    desk.user("""git config core.autocrlf true; git config core.splitIndex true; echo s >staged; git add staged
        printf 'x\\r\\n' >b; rm src/a; echo key >.env; mkdir build; touch build/x; git init -q inner; touch inner/i""")
    before = desk.contents(desk.repo)
    desk.start(dirty=True, copy=[".env"])
    assert desk.contents(desk.repo) == before
    assert desk.files(desk.base) == {".gitignore", "b", "staged", "inner/i"}
    assert desk.show(desk.base, "b") == "x"
    assert desk.hub.git.commit_of(f"{desk.base}^") == desk.user("git rev-parse HEAD")


def test_dirty_keeps_what_a_sparse_checkout_hides(desk):
    desk.init()
    desk.user("git sparse-checkout set --sparse-index other; echo c >c")
    desk.start(dirty=True)
    assert desk.agent("cat src/a c") == "a\nc"


@pytest.mark.parametrize("dirty", [False, True])
def test_an_unborn_branch(desk, dirty):
    desk.user("git init -q; echo a >a")
    desk.start(dirty=dirty)
    assert desk.deliver(desk.session("echo b >b")) is None
    assert desk.user("git ls-tree --name-only doggedly/r").split() == ["a", "b"][not dirty :]


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_shallow_and_partial_clones(desk, option):
    desk.init()
    desk.user(f"""echo 2 >b; save; git config uploadpack.allowFilter true
        git clone -q {option} "file://$PWD" ../clone; rm -rf .git""")
    desk.repo = desk.root / "clone"
    desk.start()
    commit = desk.session("git log -p; echo c >c; save Own")
    assert desk.subjects(commit) == ["Own"]
    assert desk.deliver(commit) is None
    assert desk.user("git show doggedly/r:c") == "c"


def test_a_partial_clone_without_the_files_says_the_fix(desk):
    desk.init()
    desk.user('git config uploadpack.allowFilter true; git clone -qn --filter=blob:none "file://$PWD" ../clone')
    with pytest.raises(SetupError, match="--refetch"):
        desk.pin(desk.root / "clone")


def test_sha256(desk):
    desk.user("git init -q --object-format=sha256; echo a >a; save")
    desk.start()
    assert desk.deliver(desk.session("git rm -q a; echo b >b; save")) is None
    assert desk.user("git ls-tree --name-only doggedly/r") == "b"


def test_a_plain_folder(desk):
    desk.user("mkdir .doggedly .venv; touch a .doggedly/x .venv/x .env; git init -q inner; touch inner/i")
    before = desk.contents(desk.repo)
    desk.start(copy=[".env"])
    assert not desk.origin.is_git
    assert desk.files(desk.base) == {"a", "inner/i"}
    assert desk.contents(desk.repo) == before


def test_an_empty_folder(desk):
    desk.start()
    assert not desk.lane.checkout(desk.base)
    assert desk.files(desk.session("touch a")) == {"a"}


def test_a_folder_that_the_repository_around_it_ignores(desk):
    desk.init()
    desk.user("mkdir build; touch build/x")
    desk.start(repo=desk.repo / "build")
    assert desk.files(desk.base) == {"x"}


def test_absurd_folders_are_refused(desk, monkeypatch):
    with pytest.raises(InputError, match="home"):
        desk.pin(desk.home)
    desk.user("touch a b c")
    with (desk.repo / "big").open("wb") as big:
        big.truncate(start.MAX_FOLDER_BYTES + 1)
    with pytest.raises(InputError, match="2 GiB"):
        desk.pin()
    monkeypatch.setattr(start, "MAX_FOLDER_FILES", 2)
    with pytest.raises(InputError, match="more than 2 files"):
        desk.pin()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"copy": ["nothing"]}, "does not exist"),
        ({"copy": ["./src/"]}, "tracked"),
        ({"copy": ["../home"]}, "inside"),
        ({"copy": ["."]}, "inside"),
        ({"ref": "--all"}, "no branch"),
        ({"ref": "HEAD~", "dirty": True}, "belong to HEAD"),
    ],
)
def test_bad_input(desk, options, message):
    desk.init()
    desk.user("touch c; save")
    with pytest.raises(InputError, match=message):
        desk.pin(**options)


def test_a_branch_named_doggedly(desk):
    desk.init()
    desk.user("git branch doggedly")
    with pytest.raises(SetupError, match="git branch -m"):
        desk.pin()


def test_git_is_missing(desk):
    desk.env["PATH"] = str(desk.home)
    with pytest.raises(SetupError, match="Install git"):
        desk.pin()


def test_the_users_settings_and_hooks_do_not_get_in_the_way(desk):
    desk.init()
    desk.user("""mkdir -p ~/t/hooks; echo '*.mine' >~/ignore; echo '*.here' >.git/info/exclude; echo '* diff=x' >~/attr
        for hook in pre-commit post-commit post-checkout reference-transaction post-index-change; do
            printf '#!/bin/sh\\ntouch ~/ran; exit 1' >~/t/hooks/$hook; chmod +x ~/t/hooks/$hook; done
        set() { git config --global "$@"; }
        set user.name 'A "B" C'; set user.email a@example.com; set core.autocrlf true; set commit.gpgSign true
        set gpg.program false; set init.templateDir ~/t; set color.ui always; set diff.external false
        set diff.x.textconv false; set safe.bareRepository explicit; set init.defaultBranch trunk
        set core.excludesFile '~/ignore'; set core.attributesFile ~/attr; set protocol.file.allow never
        set status.showUntrackedFiles no; set fetch.prune true; set core.hooksPath ~/t/hooks; touch new""")
    desk.env |= {"GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere/index"}
    desk.start(dirty=True)
    desk.env = {name: desk.env[name] for name in ("PATH", "HOME")}
    commit = desk.session("touch x.mine x.here; echo c >c; save Own; echo d >d")
    assert (desk.path / "b").read_bytes() == b"b\n"
    assert desk.files(commit) == BASE | {"new", "c", "d"}
    assert desk.hub.git.text("log", "-2", "--format=%an", commit).splitlines() == ['A "B" C'] * 2
    assert "\n+c\n" in desk.hub.diff(desk.base, commit)
    assert desk.deliver(commit) is None
    assert not (desk.home / "ran").exists()
