"""Nothing deletes the only copy of work, and nothing keeps what is to be forgotten."""

import shutil

from doggedly.testing import bash
from tests.support.leaks import holders
from tests.support.project import gate, goal
from tests.support.stack import until

SECRET = "pk-4f9a8b7c6d5e4f3a2b1c"


def test_ignored_results_are_kept_and_named_but_not_caches_or_set_up(p):
    script = "touch a; echo 0.93 > scores.out; mkdir __pycache__; touch __pycache__/a.pyc"
    view = p.run(p.task(script, gate("true"), environment={"setup_commands": ["touch tools.out"]}))
    results = p.repo / ".doggedly/runs" / view["id"]
    assert [file.name for file in (results / "ignored").rglob("*")] == ["scores.out"]
    assert "scores.out" in (results / "report.md").read_text()


def test_a_failed_run_says_how_to_free_its_lanes_which_keeps_its_ignored_files(p):
    task = p.task("touch a; echo 1 > scores.out", gate("false"), goals=[goal("a", max_attempts=1)])
    said = p.cli("run", task, "--yes", "--unattended", code=1).stdout
    run = said.partition("doggedly clean ")[2].split()[0]
    assert "scores.out" in p.cli("clean", run).stderr
    assert (p.repo / ".doggedly/runs" / run / "ignored/scores.out").read_text() == "1\n"


def held_before_its_last_goal(p):
    script = 'if [ $GOAL = g.b ]; then mark b; until [ -e "$MARKS/go" ]; do sleep 0.1; done; fi; touch $GOAL'
    run = p.start(p.task(script, gate("true"), goals=[goal("a"), goal("b", depends_on=["g.a"])]))
    p.until_marked("b")
    return run


def test_work_that_cannot_be_delivered_is_not_forgotten(p):
    run = held_before_its_last_goal(p)
    until(lambda: p.git("branch", "--list", f"doggedly/{run}"))
    p.git("switch", "-q", f"doggedly/{run}")
    (p.marks / "go").touch()
    view = p.until_ended(run)
    assert "only copy" in p.cli("clean", run, "--forget", code=2).stderr
    p.git("switch", "-q", "main")
    p.cli("clean", run, "--forget")
    assert p.files(view) == {"g.a", "g.b"}


def test_a_repository_that_moves_during_the_run_gets_the_branch(p):
    run = held_before_its_last_goal(p)
    p.repo = shutil.move(p.repo, p.root / "moved")
    (p.marks / "go").touch()
    view = p.until_ended(run)
    p.cli("pull", run)
    assert p.files(view) == {"g.a", "g.b"}


def test_a_copied_secret_is_in_no_record_and_a_forgotten_run_in_no_transcript(p, model):
    p.env |= model.env(home := p.root / "home")
    (p.repo / "keys.out").write_text(f"export PAYMENTS_SECRET_KEY='{SECRET}' # Live.\r\nREGION=frankfurt\r\n")
    model.script = [bash("cat keys.out; touch a"), "Done."]
    task = p.task("", gate("cat keys.out; test -f a"), agent="claude_code", workspace={"copy": ["keys.out"]})
    run = p.run(task)["id"]
    events = str(p.events(run))
    assert ("frankfurt" in events, SECRET in events, holders(p.repo / ".doggedly", SECRET)) == (True, False, [])
    assert holders(home, SECRET)
    p.cli("clean", run, "--forget")
    assert holders(home, SECRET) == []
