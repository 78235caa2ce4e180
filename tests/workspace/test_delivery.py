from concurrent.futures import ThreadPoolExecutor

import pytest

from doggedly.workspace.user_repo.delivery import export_tree, results_dir


def test_delivery_writes_objects_and_one_branch(started):
    first = started.session("touch c; git tag t")
    second = started.session("touch d", first)
    before = started.contents(started.repo)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(started.deliver, [first, second, first, second])) == [None] * 4
    after = started.contents(started.repo)
    written = {str(path.relative_to(started.repo)) for path in after if after[path] != before.get(path)}
    assert {path for path in written if not path.startswith(".git/objects/")} == {
        ".git/refs/heads/doggedly/r",
        ".git/logs/refs/heads/doggedly/r",
    }
    assert started.deliver(first) is None
    assert started.user("git fsck 2>/dev/null; git rev-parse doggedly/r") == second


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("git switch -q doggedly/r", "checked out"),
        ("git worktree add -q ../linked doggedly/r", "checked out"),
        ("git switch -q doggedly/r; ! git rebase -x false main", "checked out"),
        ("git switch -q doggedly/r; touch mine; save; git switch -q main", "moved"),
        ("git branch -f doggedly/r main", "moved"),
    ],
)
def test_a_branch_in_the_users_hands_is_left_alone(started, script, reason):
    first = started.session("touch c")
    second = started.session("touch d", first)
    started.deliver(first)
    started.user(script)
    before = started.contents(started.repo)
    assert reason in started.deliver(second)
    assert started.contents(started.repo) == before


def test_a_branch_that_only_the_run_has_moved_follows_work_that_was_merged_anew(started):
    first, anew = started.session("touch c"), started.session("touch d")
    started.deliver(first)
    assert started.deliver(anew) is None
    assert started.user("git rev-parse doggedly/r doggedly/r@{1}").split() == [anew, first]


def test_a_deleted_branch_comes_back_and_a_deleted_repository_does_not(started):
    commit = started.session("touch c")
    started.deliver(commit)
    started.user("git branch -qD doggedly/r")
    assert started.deliver(commit) is None
    assert started.user("git rev-parse doggedly/r; rm -rf .git") == commit
    assert "no longer a repository" in started.deliver(commit)


def test_results_do_not_show_in_git_status(started):
    (results_dir(started.origin, "r") / "report.md").touch()
    assert results_dir(started.origin, "r") == started.repo / ".doggedly/runs/r"
    assert started.user("touch .doggedly/task.yaml; git status -suall") == "?? .doggedly/task.yaml"


def test_a_plain_folder_gets_a_copy(desk):
    desk.user("echo a >a")
    desk.start()
    commit = desk.session("mv a b")
    assert desk.deliver(commit) is None
    into = results_dir(desk.origin, "r") / "workspace"
    for version in (desk.base, commit):
        export_tree(desk.origin, version, into, desk.env)
    assert desk.contents(into) == {into / "b": b"a\n"}
    (into / "b").write_text("mine")
    export_tree(desk.origin, commit, into, desk.env)
    assert (into / "b").read_text() == "mine"
