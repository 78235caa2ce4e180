from doggedly.workspace.hub import Merge


def parents(desk, commit):
    return desk.hub.git.text("rev-parse", f"{commit}^@").split()


def test_fast_forward_squash_and_merge(started):
    hub, base = started.hub, started.base
    ours, theirs = started.session("touch c"), started.session("touch d; save; touch e")
    assert hub.merge(base, theirs, "M") == hub.merge(theirs, base, "M") == Merge(theirs, [])
    assert parents(started, hub.merge(base, theirs, "M", squash=True).commit) == [base]
    merged = hub.merge(ours, theirs, "Both")
    started.session("true")
    hub.git.run("gc", "--prune=now")
    assert parents(started, merged.commit) == [ours, theirs]
    assert hub.changed(base, merged.commit) == ["c", "d", "e"]
    assert hub.git.text("log", "-1", "--format=%s", merged.commit) == "Both"


def test_a_result_applies_to_its_start_when_that_has_been_squashed_anew(started):
    hub, work = started.hub, started.session("echo 1 >c; touch d")
    start, again = (hub.merge(started.base, work, message, squash=True).commit for message in ("Once", "Twice"))
    theirs = started.session("echo 2 >c; rm d", start)
    merged = hub.merge(again, theirs, "M", start=start)
    assert (merged.conflicts, parents(started, merged.commit), hub.changed(theirs, merged.commit)) == ([], [again], [])


def test_a_conflict_is_a_commit_to_resolve(started):
    ours, theirs = started.session("echo 1 >b; rm src/a"), started.session("echo 2 >b; echo 2 >src/a")
    merged = started.hub.merge(ours, theirs, "M", squash=True)
    assert merged.conflicts == ["b", "src/a"]
    assert parents(started, merged.commit) == [ours, theirs]
    resolved = started.session("grep -q '<<<<<<<' b; echo 3 >b", merged.commit)
    assert started.hub.merge(ours, resolved, "M") == Merge(resolved, [])


def test_changes_and_diffs(started):
    hub, base = started.hub, started.base
    commit = started.session("mv b c; seq 100000 >src/a")
    assert hub.changed(base, commit) == ["b", "c", "src/a"]
    assert "2 files changed" in hub.diff(base, commit, stat=True)
    assert "src/a" not in hub.diff(base, commit, paths=["c"], limit=1000)
    assert hub.diff(base, commit, limit=50) == hub.diff(base, commit)[:50] + "\n[cut after 50 bytes]\n"


def test_a_lock_left_by_a_killed_worker_does_not_block_a_commit(started):
    (started.hub.path / f"{started.hub.ref('session')}.lock").touch()
    assert started.session("touch c") == started.hub.resolve("session")


def test_forget_drops_one_run(started):
    started.pin(run="r2")
    started.hub.forget()
    assert started.hub.resolve("base") is None
    assert started.hub.git.commit_of("refs/doggedly/r2/base") == started.base
