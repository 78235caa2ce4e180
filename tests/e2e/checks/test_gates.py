"""The ratchet, and the last word of a clean checkout."""

from tests.support.project import gate, goal


def rejections(p, view):
    return [(event["goal"], event["reason"]) for event in p.events(view["id"], "attempt.rejected")]


def test_an_ignored_file_cannot_carry_a_pass(p):
    script = "if [ $ATTEMPT = 1 ]; then touch made.out; else touch made.txt; fi"
    view = p.run(p.task(script, gate("ls made.*")))
    assert view["verified"]
    assert rejections(p, view) == [("g.a", "tests failed in a clean checkout")]


def test_a_gate_may_opt_out_of_the_clean_checkout_and_its_outputs_be_kept(p):
    view = p.run(p.task("echo 7 > made.out", gate("test -f made.out", clean=False), workspace={"keep": ["*.out"]}))
    assert (view["verified"], p.files(view)) == (True, set())
    assert (p.repo / ".doggedly/runs" / view["id"] / "artifacts/made.out").read_text() == "7\n"


def test_a_check_changes_neither_the_commit_nor_the_next_check(p):
    view = p.run(
        p.task("touch built", gate("rm -f built; touch litter", "first"), gate("test -f built -a ! -f litter"))
    )
    assert (p.files(view), view["sessions"]) == ({"built"}, 1)


def test_a_check_that_hangs_is_ended_and_fails(p):
    hanging = {"id": "tests", "config": {"command": "test -f fixed || sleep 200", "timeout_seconds": 1}}
    view = p.run(p.task('[[ $ATTEMPT = 2 && $PROMPT == *"timed out"* ]] && touch fixed; true', hanging))
    assert (view["sessions"], p.processes(view["id"])) == (2, [])


def test_a_goals_own_check_is_not_passed_by_a_skip(p):
    p.commit({"test_a.py": "import os\n\n\ndef test_a():\n    assert os.path.exists('a')\n"})
    script = """
        if [ $ATTEMPT = 1 ]; then sed -i 's/    assert/    __import__("pytest").skip(); assert/' test_a.py
        else git checkout HEAD~ test_a.py; touch a; fi
    """
    view = p.run(p.task(script, goals=[goal("a", check="python -m pytest -q")]), "--unattended")
    assert (view["verified"], view["sessions"]) == (True, 2)


def test_files_that_git_cannot_commit_cost_one_attempt(p):
    script = "echo text > a.txt; [ $ATTEMPT = 2 ] || echo '*.txt working-tree-encoding=UTF-16' > .gitattributes"
    assert p.run(p.task(script, gate("test -f a.txt")), "--unattended")["sessions"] == 2
