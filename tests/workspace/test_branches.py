"""A lane has the user's refs as they were at the start, and commits only what somebody touched."""

import pytest


def test_a_lane_has_the_branches_and_remote_tracking_refs_of_the_start(desk):
    desk.init()
    desk.user("""git clone -q . ../clone; cd ../clone; git switch -qc work; echo w >w; save Side
        git switch -qc feature --track origin/main; echo f >f; save""")
    desk.repo = desk.root / "clone"
    desk.start()
    desk.user("git switch -q main; echo later >later; save; rm -rf .git")
    desk.session("echo new >new")
    desk.lane.checkout(desk.hub.resolve("session"))
    for base in ("main", "origin/main", "origin/HEAD", "work", "@{upstream}"):
        assert desk.agent(f"git diff --name-only {base}...HEAD").split() == ["f", "new"]
    assert desk.agent("git log -1 --format=%s work; git symbolic-ref refs/remotes/origin/HEAD; git remote") == (
        "Side\nrefs/remotes/origin/main"
    )


def test_the_branches_outlive_garbage_collection(desk):
    desk.init()
    desk.user("git switch -qc side; echo s >s; save; git switch -q main")
    desk.start()
    desk.hub.git.run("gc", "--prune=now", "--quiet")
    assert desk.agent("git show side:s") == "s"


@pytest.mark.parametrize(("option", "has_it"), [("--depth=1 --no-single-branch", True), ("--filter=blob:none", False)])
def test_a_branch_of_an_incomplete_clone_is_there_or_is_named(desk, option, has_it):
    desk.init()
    desk.user(f"""git switch -qc side; echo s >s; save; git switch -q main; git config uploadpack.allowFilter true
        git clone -q {option} "file://$PWD" ../clone; rm -rf .git""")
    desk.repo = desk.root / "clone"
    desk.start()
    assert desk.agent("git show origin/side:s || true; git log --format=%s -1 main").split()[0] == (
        "s" if has_it else "Work"
    )
    assert any("origin/side" in notice for notice in desk.origin.notices) != has_it


@pytest.mark.parametrize("rule", ["* text", "*.txt text eol=crlf", "*.txt eol=lf", "*.txt text ident"])
def test_a_file_that_line_end_rules_would_rewrite_enters_no_commit(desk, rule):
    desk.init("printf 'a\\r\\n$Id: x $\\nb\\r\\n' | tee old.txt edited.txt >made-runnable.txt")
    desk.user(f"echo '{rule}' >.gitattributes; git add .gitattributes; git commit -qm Rules")
    desk.start()
    assert desk.session("touch -d tomorrow old.txt") == desk.base
    commit = desk.session("touch -d tomorrow *.txt; echo c >>edited.txt; chmod +x made-runnable.txt; echo n >new.txt")
    assert desk.hub.changed(desk.base, commit) == ["edited.txt", "made-runnable.txt", "new.txt"]


def test_the_working_folder_is_in_the_lane_even_if_git_holds_no_file_of_it(desk):
    desk.init()
    desk.user("mkdir -p packages/new")
    desk.start(repo=desk.repo / "packages/new")
    assert (desk.origin.folder, (desk.path / "packages/new").is_dir()) == ("packages/new", True)
