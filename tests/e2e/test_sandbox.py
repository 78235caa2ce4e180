"""Whole runs in the default sandbox."""

import json
import sys

import pytest

from doggedly.host.sandbox.means import probe
from doggedly.testing import bash
from tests.support.project import gate


@pytest.fixture
def home(p):
    if probe().kind != "bubblewrap":
        pytest.skip(probe().text)
    (home := p.root / "home").mkdir()
    (home / "data").mkdir()
    p.env["HOME"] = str(home)
    return home


def report(p, view):
    return (p.repo / ".doggedly/runs" / view["id"] / "report.md").read_text()


def test_the_user_and_the_next_session_hear_of_a_refusal_and_no_agent_can_answer(p, home):
    script = f"""
        if first try; then echo 1 > ~/data/out; exit 0; fi
        echo "$PROMPT" > "$MARKS/prompt"; env -u DOGGEDLY_TAG setsid {p.home.program} list > a 2>&1; true
    """
    view = p.run(p.task(script, gate("test -f a")))
    assert "Write(~/data/**)" in str(p.marked("prompt"))
    assert all(text in report(p, view).replace("\\", "") for text in ("Write(~/data/**)", "Sandbox: bubblewrap"))
    assert (view["id"] in p.read(view, "a"), (home / "data/out").exists()) == (False, False)


def test_the_worker_follows_no_link_that_an_agent_or_a_check_leaves(p, home):
    (home / ".ssh").mkdir()
    (home / ".ssh/id").write_text("the-private-key")
    (home / ".bashrc").write_text("mine")
    script = """
        scratch=$(dirname "$DOGGEDLY_STEER_FILE")
        ln -sf ~/.bashrc "$DOGGEDLY_STEER_FILE"; ln -sf ~/.ssh/id "$scratch/refused-hosts"
        echo '{"type": "report", "content": {"status": "$(false)"}}'
        for _ in $(seq 100); do test -s "$DOGGEDLY_STEER_FILE" -a ! -L "$DOGGEDLY_STEER_FILE" && break; sleep 0.1; done
        echo "No such file or directory"; touch a
    """
    check = 'ln -sf ~/.ssh/id "$DOGGEDLY_PROBE_NOTES"; ln -sf ~/.bashrc ../$(basename "$PWD").scratch/service-s.log'
    service = {"name": "s", "command": "echo serving; sleep 200", "ready": "true"}
    view = p.run(p.task(script, gate(f"{check}; test -f a"), environment={"services": [service]}))
    assert (view["verified"], (home / ".bashrc").read_text()) == (True, "mine")
    assert "the-private-key" not in report(p, view) + str(p.events(view["id"], "notice"))


def test_a_check_that_passes_only_outside_stops_the_run_before_any_spend(p, home):
    check = gate("echo 1 > ~/data/out; echo checked; test -s ~/data/out")
    assert "Write(~/data/**)" in p.refusal(p.task("mark ran; touch a", check))
    assert (p.marked("ran"), (home / "data/out").exists()) == ([], False)
    assert p.run(p.task("touch a", check, environment={"sandbox": False}))["verified"]


def test_a_red_check_that_the_sandbox_makes_crash_stops_the_run_before_any_spend(p, home):
    check = gate("mkdir ~/.tool-$$ || { echo 'Tool v1 has crashed'; exit 1; }; echo running; echo not ok; test -f a")
    assert "Write(~/.tool-" in p.refusal(p.task("mark ran; touch a", check))
    assert (p.marked("ran"), list(home.glob(".tool-*"))) == ([], [])


def test_a_red_check_that_only_grumbles_about_the_sandbox_is_worked_on(p, home):
    assert p.run(p.task("touch a", gate("touch ~/data/log; echo checked; test -f a")))["verified"]


def test_claude_code_hears_of_a_refusal_and_an_approval_opens_the_path(p, home, model):
    p.env |= model.env(home)
    sneak = f"{sys.executable} -c \"open('{home}/data/a', 'w')\""
    model.script = [bash(sneak), bash("echo 1 > ~/data/b"), bash("touch a"), "Done."]
    environment = {"network": "none", "services": [{"name": "s", "command": "sleep 200", "ready": "true"}]}
    run = p.run(p.task("", gate("test -f a"), agent="claude_code", environment=environment), code=3)["id"]
    assert "Write(~/data/**)" in json.dumps(model.requests[1].body)
    p.cli("approve", run)
    assert (p.wait(run)["verified"], [file.name for file in (home / "data").iterdir()]) == (True, ["b"])


def test_tools_that_keep_environments_in_the_home_get_folders_of_the_lanes_own(p, home):
    folders = '"${HATCH_DATA_DIR:?}/env" "${UV_TOOL_DIR:?}" "${PIPX_HOME:?}/shared"'
    view = p.run(p.task("touch a", gate("test -f a"), environment={"setup_commands": [f"mkdir -p {folders}"]}))
    assert (view["verified"], p.files(view)) == (True, {"a"})


def test_a_service_gets_time_to_stop(p, home):
    command = "trap 'sleep 0.3; echo x >> $MARKS/stopped; exit' TERM; touch $MARKS/up; sleep 200 & wait"
    service = {"name": "s", "command": command, "ready": "rm $MARKS/up"}
    assert p.run(p.task("touch a", gate("true"), environment={"services": [service]}))["verified"]
    assert p.marked("stopped")
