"""`continue`, `update`, `attach`, fallbacks and schedules, on whole runs."""

import json

import pytest

from tests.support.project import gate
from tests.support.stack import until

ONCE = {"kind": "sequential", "config": {"max_attempts_per_goal": 1}}


def commit_on(p, branch, files):
    p.git("switch", "-q", branch)
    p.commit(files)
    p.git("switch", "-q", "main")
    return p.git("rev-parse", branch).strip()


def test_continue_and_update_keep_one_branch_one_total_and_a_persons_changes(p):
    script = """
        echo "$PROMPT" > "$MARKS/prompt"; say usage '{"input_tokens": 1, "output_tokens": 1, "usd": 1}'
        if [ $ROLE = resolver ]; then echo both > a; elif [ -f a ]; then touch b; else echo ours > a; fi
    """
    p.commit({"rules": "old\n"})
    first = p.run(p.task(script, gate("test -f a -a ! -f clash"), protected_paths=["rules"], strategy=ONCE))
    run, branch = first["id"], first["branch"]
    assert "doggedly continue" in p.cli("steer", run, "More.", code=2).stderr
    mine = commit_on(p, branch, {"rules": "mine\n"})
    view = p.json("continue", run, "--prompt", "Now b.")
    assert (view["verified"], view["name"], view["sessions"], view["usage"]["usd"]) == (True, first["name"], 2, 2)
    assert (p.git("rev-parse", f"{branch}~1").strip(), "Work." in p.marked("prompt")) == (mine, True)

    p.commit({"clash": "", "a": "theirs\n"})
    assert "main has moved by 1 commit" in p.cli("show", run).stdout
    failed = p.json("update", run, "--unattended", code=1)
    assert (failed["origin"]["base"], p.git("rev-parse", branch).strip()) == (first["origin"]["base"], view["commit"])

    p.git("rm", "-q", "clash")
    p.commit({"newer": ""})
    view = p.json("update", run)
    assert (view["verified"], p.read(view, "a"), p.read(view, "rules")) == (True, "both\n", "mine\n")
    assert (view["origin"]["base"], "newer" in p.files(view)) == (p.git("rev-parse", "main").strip(), True)
    assert "up to date" in p.cli("update", run).stderr
    report = (p.repo / ".doggedly/runs" / run / "report.md").read_text()
    assert ("Now b." in report, "newer" in report) == (True, False)


def test_an_update_that_allows_failing_tests_keeps_a_persons_test_and_excuses_none_that_the_merge_breaks(p):
    tests = "def test_old(): assert 0\ndef test_ok(): pass\n"
    p.commit({"test_a.py": f"{tests}def test_dropped(): pass\n"})
    task = p.task("mark ran; if [ -f test_b.py ]; then echo new > a; else echo old > a; fi", strategy=ONCE)
    first = p.run(task, "--check", "pytest -q", "--allow-failing")
    commit_on(p, first["branch"], {"test_a.py": tests})
    p.commit({"other": ""})
    assert (p.json("update", first["id"], "--unattended")["verified"], len(p.marked("ran"))) == (True, 1)

    p.commit({"test_b.py": "import os\ndef test_b(): assert not os.path.exists('a') or 'new' in open('a').read()\n"})
    p.cli("update", first["id"], "--unattended")
    assert p.read(first, "a") == "new\n"


def test_a_later_request_cannot_weaken_the_tests_that_were_handed_over(p):
    script = """
        if [ -f test_a.py ]; then echo 'def test_a(): pass' > test_a.py; rm a
        else touch a; echo 'def test_a(): open("a")' > test_a.py; fi
    """
    p.commit({"test_old.py": "def test_old(): pass\n"})
    run = p.run(p.task(script, strategy=ONCE), "--check", "pytest -q")["id"]
    view = p.json("continue", run, "--prompt", "More.", "--unattended", code=1)
    assert (view["verified"], "a" in p.files(view)) == (False, True)


def test_the_next_agent_takes_over_the_files_and_the_soonest_is_waited_for(p):
    limit = 'say rate_limit "{\\"resets_at\\": $(( $(date +%s) + SECONDS_LEFT ))}"; exit 1'
    soon = (
        f"mark order 2; test -f one && touch two; first x && {{ {limit.replace('SECONDS_LEFT', '600')}; }}; touch done"
    )
    second = p.agent(soon, "second")
    agent = p.agent(f"mark order 1; touch one; {limit.replace('SECONDS_LEFT', '7200')}") | {"fallback": [second]}
    view = p.run(p.task("", gate("test -f done"), agent=agent))
    assert (p.marked("order"), p.files(view), view["goals"][0]["attempts"]) == (
        ["1", "2", "2"],
        {"one", "two", "done"},
        1,
    )


def test_a_person_takes_a_session_over_and_hands_it_back(p):
    script = "mark started; until [ -f by-hand ]; do sleep 0.1; done; touch after"
    run = p.start(p.task(script, gate("test -f after")))
    p.until_marked("started")
    assert "/lanes/1 (sess-" in p.cli("show", run).stdout
    p.cli("attach", run, input="touch by-hand\n")
    view = p.wait(run)
    assert (view["verified"], view["sessions"], p.files(view)) == (True, 1, {"by-hand", "after"})
    assert "no unfinished session" in p.cli("attach", run, code=2).stderr


def test_a_schedule_starts_from_its_branch_and_never_overlaps(p):
    task = p.task('mark saw $(cat version); until [ -e "$MARKS/go" ]; do sleep 0.1; done; touch made')
    assert "--cron" in p.cli("schedule", "add", "bad", task, "--cron", "99 3 * * *", code=2).stderr
    p.cli("schedule", "add", "Nightly", task, "--cron", "0 3 * * *", "--zone", "Europe/Berlin")
    p.commit({"version": "2\n"})
    p.git("switch", "-qc", "elsewhere")
    p.commit({"version": "3\n"})
    p.cli("schedule", "trigger", "nightly")
    assert p.until_marked("saw") == ["2"]
    p.cli("schedule", "trigger", "nightly")
    p.cli("schedule", "pause", "nightly")
    [listed] = p.json("schedule", "list")
    (p.marks / "go").touch()
    [run] = listed["runs"]
    assert (listed["paused"], p.files(p.wait(run)), p.marked("saw")) == (True, {"version", "made"}, ["2"])
    p.cli("schedule", "remove", "nightly")
    assert p.json("schedule", "list") == []


@pytest.mark.slow
def test_a_schedule_keeps_the_stack_up_and_makes_up_for_one_missed_start(alone):
    p = alone
    p.env["DOGGEDLY_IDLE_SECONDS"] = "2"
    p.cli("schedule", "add", "often", p.task("mark ran; touch made"), "--cron", "@every 20s")
    p.until_marked("ran", 2)
    p.cli("down")
    before = len(json.loads(p.cli("list", "--json").stdout))
    with pytest.raises(AssertionError):
        until(lambda: False, seconds=65)
    p.cli("up")
    until(lambda: len(p.json("list")) > before, interval=1)
    p.cli("schedule", "pause", "often")
    assert len(p.json("list")) <= before + 2
