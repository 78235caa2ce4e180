import subprocess

import pytest

from doggedly.model.errors import InputError, SetupError
from doggedly.workspace.git import GitError

BASE = {".gitignore", "b", "src/a"}

MISCHIEF = {
    "other branch": "git switch -qc other; save",
    "detached": "git switch -q --detach; save",
    "rewritten": "git add -A; git commit -q --amend -m Again",
    "orphan": "git switch -q --orphan o; git checkout doggedly/work -- .; save",
    "locks": "touch .git/index.lock .git/HEAD.lock .git/refs/heads/doggedly/work.lock",
    "no .git": "rm -rf .git",
    "new .git": "rm -rf .git; git init -q",
    "corrupt": "for f in HEAD index config; do echo junk >.git/$f; done",
    "lost objects": "save; rm -rf .git/objects/??",
    "stash": "git stash -qu; git stash apply -q",
    "merging": "git switch -qc o; echo 1 >b; save; git switch -q -; echo 2 >b; save; ! git merge o; touch c",
    "hidden": "git update-index --assume-unchanged b; git update-index --skip-worktree b; echo c >.git/info/exclude",
    "config": "git config core.worktree /nowhere; echo 'exit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/*",
    "nested in tracked": "git init -q src",
    "gc": "save; git gc -q --prune=now",
}


@pytest.mark.parametrize("script", MISCHIEF.values(), ids=MISCHIEF)
def test_the_working_tree_is_the_truth_whatever_happens_to_git(started, script):
    commit = started.session(f"touch c; mkdir build; touch build/warm; {script}; echo new >b")
    assert started.files(commit) == BASE | {"c"}
    assert started.show(commit, "b") == "new"
    assert started.hub.git.is_ancestor(started.base, commit)
    assert started.hub.resolve("session") == commit

    assert not started.lane.checkout(started.base)
    state = started.agent("git status -sb --ignored; git branch; git stash list; git rev-parse HEAD; ls -A src; cat b")
    assert state.splitlines() == ["## doggedly/work", "!! build/", "* doggedly/work", "  main", started.base, "a", "b"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("rm -r src; touch src", {"b", "src"}),
        ("rm b; mkdir b; touch b/c", {"b/c", "src/a"}),
        ("rm b; git init -q b; touch b/c", {"b/c", "src/a"}),
        ("mv src moved; ln -s moved src", {"b", "src", "moved/a"}),
        ("git init -q n; git init -q n/m; git init -q empty; touch n/x n/m/y", {"b", "src/a", "n/x", "n/m/y"}),
        (
            "git init -q n; cd n; touch x; git add x; git -c user.name=a -c user.email=a commit -qm x; cd ..; save",
            {"b", "src/a", "n/x"},
        ),
        ("touch -- -x ':(top)y' $'a\\nb' 'é *'; mkfifo pipe", {"b", "src/a", "-x", ":(top)y", "a\nb", "é *"}),
    ],
)
@pytest.mark.parametrize("committed", [True, False])
def test_odd_shapes_are_committed_and_undone(started, script, expected, committed):
    started.agent(script)
    commit = (
        started.lane.commit(started.base, "Odd", "odd") if committed else started.lane.snapshot(started.base, "odd")
    )
    assert started.files(commit) == expected | {".gitignore"}
    assert "160000" not in started.hub.git.text("log", "--raw", commit)
    assert not started.lane.checkout(started.base)
    assert started.agent("find . -name .git -prune -o -type f -print -o -type l -print | sort; ls -d */").split() == [
        *("./.gitignore", "./b", "./src/a", "src/")
    ]


def test_no_change_is_no_commit(started):
    assert started.session("touch b; echo c >c; save; rm c") == started.base
    assert started.hub.resolve("session") == started.base


def test_an_edit_of_the_same_size_in_the_same_second_is_seen(started):
    commit = started.base
    for digit in "123":
        commit = started.session(f"echo {digit} >b", commit)
        assert started.show(commit, "b") == digit


def test_the_agents_commits_are_kept(started):
    assert started.subjects(started.session("touch c; save One; touch d; save Two")) == ["Two", "One"]
    assert started.subjects(started.session("touch c; save One; touch d")) == ["Session", "One"]


def test_a_commit_can_be_repeated_and_continued(started):
    first = started.session("touch c")
    assert started.files(started.lane.commit(started.base, "Again", "a b/../c.lock")) == BASE | {"c"}
    started.agent("touch d")
    assert started.hub.changed(first, started.lane.commit(first, "More", "a b")) == ["d"]


def test_private_files_never_reach_the_history(desk):
    desk.init("echo base >progress.md")
    desk.user("echo key >.env")
    desk.start(copy=[".env"], private=["progress.md", "goals.json"])
    script = """mkdir -p .doggedly; touch .doggedly/x goals.json c; echo edited >progress.md; echo '!*' >.gitignore
        git add -f .; save Leak; git rm -q --cached .env; git commit -qm Hide"""
    commit = desk.session(script)
    assert desk.subjects(commit) == ["Session"]
    assert desk.hub.changed(desk.base, commit) == [".gitignore", "c"]


@pytest.mark.parametrize("edit", ["rm .gitignore src/.gitignore", "echo x | tee .gitignore >src/.gitignore"])
def test_what_was_ignored_stays_out_and_stays_warm(desk, edit):
    desk.init("printf '*.o\\r\\n!keep.o\\r\\n' >src/.gitignore")
    desk.start()
    first = desk.session(f"mkdir build; touch build/x src/x.o src/keep.o top.o; {edit}; save")
    second = desk.session("test -e build/x; touch build/y", first)
    assert second == first
    assert desk.files(first) - {".gitignore", "src/.gitignore"} == {"b", "src/a", "src/keep.o", "top.o"}


def test_an_ignored_file_can_be_added_and_a_tracked_one_ignored_on_purpose(started):
    forced = started.session("mkdir build; touch build/x build/y; git add -f build/x")
    assert started.files(forced) == BASE | {"build/x"}
    dropped = started.session("echo b >>.gitignore; git rm -q --cached b", forced)
    assert started.files(dropped) == {".gitignore", "src/a", "build/x"}
    assert "build/y" in started.files(started.session("echo '!build/' >.gitignore"))


def test_environments_and_caches_stay_out_with_no_gitignore(desk):
    desk.user("git init -q; touch a; save")
    desk.start()
    script = "mkdir -p .venv p/__pycache__ node_modules; touch .venv/x p/__pycache__/x node_modules/x b"
    assert desk.files(desk.session(f"{script}; git add -f .venv p; save")) == {"a", "b"}


def test_checkout_removes_files_that_hid_behind_their_own_gitignore(started):
    started.agent("echo hidden >src/.gitignore; touch src/hidden; mkdir empty; chmod +x b")
    started.lane.checkout(started.base)
    assert started.agent("test ! -x b; ls -A src; ls").split() == ["a", "b", "src"]


def test_a_missing_lane_is_made_anew(started):
    started.agent("mkdir -p build/ro; touch build/ro/x; chmod a-w build/ro")
    started.lane.remove()
    assert not started.path.exists()
    assert started.lane.checkout(started.base)
    started.agent('rm -rf "$PWD"')
    assert started.lane.checkout(started.base)
    assert started.agent("cat b") == "b"


def test_an_unknown_commit_leaves_the_lane_alone(started):
    with pytest.raises(GitError):
        started.lane.checkout("1" * 40)
    assert not started.lane.checkout(started.base)


def test_copies_are_fresh_and_never_written_through_a_link(desk):
    desk.init()
    desk.user("mkdir -p build/data; echo 1 >build/data/x; echo key >~/env; ln -s ~/env .env")
    desk.start(copy=["build/data/", ".env"])
    desk.agent("echo 2 >build/data/x; touch build/data/extra; echo other >.env")
    desk.lane.checkout(desk.base)
    assert desk.agent("cat build/data/* .env; ls build/data").split() == ["1", "key", "x"]
    desk.agent("rm -r build; ln -s ~ build")
    desk.lane.checkout(desk.base)
    assert [path.name for path in desk.home.iterdir()] == ["env"]
    desk.user("rm .env")
    with pytest.raises(SetupError, match=r"\.env"):
        desk.lane.checkout(desk.base)


def test_a_snapshot_only_reads_the_lane(started):
    started.agent("touch c; save; touch d .git/index.lock")
    before = started.contents(started.path)
    commit = started.lane.snapshot(started.base, "session")
    assert started.contents(started.path) == before
    assert started.files(commit) == BASE | {"c", "d"}
    assert started.hub.resolve("session") == commit


def test_a_push_has_nowhere_to_go(started):
    assert started.agent("touch c; save; git push --mirror || git push -f origin HEAD:main || echo no") == "no"


def test_a_worktree_that_is_left_behind_is_not_committed(started):
    commit = started.session("git worktree add -q trees/side -b side; touch c")
    assert started.hub.changed(started.base, commit) == ["c"]


def test_the_fingerprint_follows_lock_files_only(desk):
    desk.init("echo 1 >src/package-lock.json")
    desk.start()
    prints = [desk.lane.fingerprint_lock_files()]
    for script in ("echo 2 >b", "echo 2 >src/package-lock.json", "touch requirements-dev.txt"):
        desk.agent(script)
        prints.append(desk.lane.fingerprint_lock_files())
    assert prints[0] == prints[1]
    assert len(set(prints)) == 3


def test_collect_stays_inside_the_lane(started):
    started.agent("""mkdir -p build/m; echo w >build/m/w.pt; touch x.log ~/secret.log
        ln -s ~/secret.log build/leak; ln -s ~ out; ln -s m/w.pt build/best; ln -s loop build/loop""")
    into = started.root / "kept"
    for _ in range(2):
        names = started.lane.collect(["build/", "*.log", "out/*", "out", "absent", ".git/HEAD"], into)
        assert names == ["build/best", "build/m/w.pt", "x.log"]
    assert set(started.contents(into)) == {into / name for name in names}
    with pytest.raises(InputError):
        started.lane.collect(["../*"], into)


def test_the_common_cases_start_few_processes(started, monkeypatch):
    calls, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *args, **options: calls.append(args) or run(*args, **options))
    started.lane.checkout(started.base)
    assert len(calls) == 1
    (started.path / "c").touch()
    commit = started.lane.commit(started.base, "Work", "work")
    assert len(calls) == 1 + 5
    started.lane.checkout(commit)
    assert len(calls) == 1 + 5 + 2
